"""The `latentbench` command. Exit status: 0 done, 1 a run failed, 2 wrong use, 130 stopped."""

import os
import signal
import sys
from collections.abc import Sequence

from benchmark.config import with_config
from benchmark.errors import UsageError
from benchmark.flags import build_parser

RESUME = "What had finished is stored. Run the same command again to resume."


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    resume = f" {RESUME}" if list(arguments[:1]) in (["run"], ["optimize"]) else ""
    # A batch system ends a job with SIGTERM, which deserves the same clean stop as Ctrl-C.
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status = _dispatch(arguments)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        # A reader such as `head` has had enough. Python would fail again as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except UsageError as error:
        print(f"latentbench: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        print(f"\nlatentbench: {error}.{resume}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"\nStopped.{resume}", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, handler)


def _dispatch(arguments: Sequence[str]) -> int:
    """Each command imports what it needs when it runs: `report` and `--help` must not wait for torch."""
    flags = build_parser().parse_args(arguments)
    match flags.command:
        case "run":
            flags = with_config(flags.config, arguments[1:]) if flags.config else flags
            from benchmark.run_command import run_command

            return run_command(flags)
        case "optimize":
            from benchmark.experiment.command import optimize_command

            return optimize_command(flags)
        case "report":
            from benchmark.report_command import report

            report(flags.results, flags.experiment, flags.out)
        case "list":
            from benchmark.list_command import list_command

            list_command(flags.plugin)
        case "download-celeba":
            from tasks.celeba import download_celeba
            from tasks.task import DataError

            try:
                print(f"Done. Use --celeba {download_celeba(flags.folder)}")
            except DataError as error:
                raise UsageError(str(error)) from error
    return 0

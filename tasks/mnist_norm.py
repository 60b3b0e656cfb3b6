from tasks.mnist import REFERENCE_ROW, SOURCE, load_mnist
from tasks.norm import Poses, norm_task, upright
from tasks.task import Task, TaskContext


def mnist_norm(context: TaskContext) -> Task:
    """Minimise the distance to one MNIST digit."""
    return mnist_distance_task("mnist-norm", context, upright)


def mnist_distance_task(name: str, context: TaskContext, poses: Poses) -> Task:
    row = REFERENCE_ROW if context.reference < 0 else context.reference
    return norm_task(name, load_mnist()[0], row, SOURCE, poses)

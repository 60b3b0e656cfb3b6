from tasks.celeba import load_celeba
from tasks.norm import norm_task
from tasks.task import Task, TaskContext


def celeba_norm(context: TaskContext) -> Task:
    """Minimise the distance to one CelebA face. Needs your own copy of CelebA."""
    images, source = load_celeba(context)
    return norm_task("celeba-norm", images, max(context.reference, 0), source)

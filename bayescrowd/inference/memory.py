"""How much memory a fit will take."""

from bayescrowd.inference.mcmc import MCMC
from bayescrowd.inference.method import Method, Problem
from bayescrowd.inference.recorder import storage_plan
from bayescrowd.runtime.run import Run
from bayescrowd.runtime.threads import available_cores

PROCESS_BYTES = 350 * 2**20  # A further Python with JAX.
LEARNED_COPIES = 3  # of the table: a learned prior, its copy on the device, and the start


def memory_needed(problem: Problem, method: Method, run: Run) -> dict[str, int]:
    """Bytes beyond those of the labels, under the name of each part and its remedy."""
    labels, substates = problem.labels, problem.model.n_substates
    by_item, table = 8 * labels.n_items * labels.n_classes, 8 * problem.table_size
    learned = LEARNED_COPIES * problem.model.learns_prior
    parts, chains, fewer = {}, 1, "merge rare classes"
    if isinstance(method, MCMC):
        chains = method.chains
        fewer = "use --method em or fewer --chains" if chains > 1 else "use --method em"
        parts["the draws: lower --draws or --chains, or use --method em"] = _draws(problem, method)
    at_once, per_label = min(chains, available_cores()), 24
    sample = "fit a sample of the items and label the rest with `predict`"
    if method.uses_gradients:
        per_label += 24 * labels.n_classes * substates * at_once
        parts[f"the labels: {sample}, or use --method gibbs"] = per_label * labels.n_labels
    else:
        parts[f"the labels: {sample}"] = per_label * labels.n_labels
    parts[f"items × classes: {fewer}, or {sample}"] = by_item * (1 + substates * (chains + 1))
    parts[f"workers × classes²: {fewer}, or leave out the workers with the fewest labels"] = (
        table * (method.table_copies * at_once + method.table_copies_per_chain * chains + learned)
    )
    if run.team is not None:
        each = PROCESS_BYTES + table * method.table_copies
        parts["the processes: lower --processes"] = len(run.team.ranks) * each
    return parts


def _draws(problem: Problem, method: MCMC) -> int:
    labels = problem.labels
    cells = labels.n_workers * labels.n_classes**2
    if problem.model.n_substates > 1 and problem.model.has_confusion_rows:
        # Its own parameters are about as many as its table's cells.
        cells += problem.table_size
    dtype, stride = storage_plan(method.chains, method.draws, cells)
    kept = max(method.draws, method.warmup // 2) * labels.n_workers
    kept += -(-method.draws // stride) * cells
    block = 8 * cells * method.block(problem.table_size, problem.work)
    return method.chains * kept * dtype.itemsize + 2 * block * min(method.chains, available_cores())

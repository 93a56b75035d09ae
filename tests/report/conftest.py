import pytest

from bayescrowd.report.page.findings import gather
from tests.report.awkward import renamed


@pytest.fixture(scope="session")
def findings(gibbs_fit):
    return gather(renamed(gibbs_fit), bar=0.7, target=0.9, cost_per_label=0.05, prob=0.9)

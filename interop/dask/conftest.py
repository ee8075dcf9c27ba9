import dask
import distributed
import pytest


@pytest.fixture(scope="session")
def cluster():
    """Two worker processes, which their nannies start again if they die."""
    settings = {"distributed.worker.profile.enabled": False, "distributed.admin.system-monitor.gil.enabled": False}
    settings["distributed.deploy.lost-worker-timeout"] = "5 minutes"  # or a slow restart loses the worker for good
    local = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 2, "threads_per_worker": 2}
    quiet = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with (
        dask.config.set(settings),
        distributed.LocalCluster(**local, **quiet) as workers,
        distributed.Client(workers, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(params=["threads", "cluster"])
def scheduler(request):
    with dask.config.set(scheduler="threads" if request.param == "threads" else request.getfixturevalue("cluster")):
        yield request.param

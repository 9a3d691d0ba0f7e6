"""Fixtures for every test folder, and the rule that CI skips nothing."""

import importlib
import os
import pkgutil
import shutil
import signal
from contextlib import suppress
from functools import cache

import pytest

import arrowdiff
import arrowdiff_connectors
from arrowdiff.signals import STOPPING

pytest_plugins = ["tests.adapters.fixtures", "tests.connectors.databases.fixtures"]

_OFFLINE_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped_in_ci((yield))


def _fail_if_skipped_in_ci(report):
    if report.skipped and os.environ.get("ARROWDIFF_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"a skipped test is a failure in CI: {report.longrepr}"
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Give a module's browser tests to one worker, which then starts each browser once."""
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


def pytest_runtest_setup(item):
    if item.get_closest_marker("hypothesis"):
        _import_every_module()


@cache
def _import_every_module():
    """Hypothesis draws on the constants of imported modules, so earlier tests must not matter."""
    for package in (arrowdiff, arrowdiff_connectors):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            # Some need an extra that is not installed.
            with suppress(ImportError, arrowdiff.ArrowDiffError):
                importlib.import_module(module.name)


@pytest.fixture(autouse=True)
def own_signal_handlers():
    """A command that a signal has stopped keeps its handlers, since it expects to exit."""
    handlers = {number: signal.getsignal(number) for number in STOPPING}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.fixture(scope="module", params=["chromium", "firefox-esr"])
def browser(request):
    """Debian's browsers, headless and driven by Playwright."""
    from playwright.sync_api import sync_playwright

    path = shutil.which(request.param) or pytest.skip(f"{request.param} is not on PATH")
    with sync_playwright() as playwright:
        if request.param == "chromium":
            started = playwright.chromium.launch(executable_path=path, args=_OFFLINE_FLAGS)
        else:
            started = playwright.firefox.launch(executable_path=path, channel="moz-firefox")
        yield started
        started.close()

"""pytest loads this in every run. Without --tirlint it adds only its options and its marker."""

from __future__ import annotations

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tirlint")
    group.addoption(
        "--tirlint",
        action="store_true",
        help="fail each test that builds or compiles a faulty kernel with TVM or TileLang",
    )
    group.addoption(
        "--tirlint-flags", default="", metavar="TEXT", help="options of `tirlint check` for that"
    )


def _start(config: pytest.Config) -> None:
    options = config.known_args_namespace
    if getattr(options, "tirlint", False) and not config.pluginmanager.has_plugin("tirlint-run"):
        from ._pytest_run import Run

        config.pluginmanager.register(Run(config, options.tirlint_flags), "tirlint-run")


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest file may build kernels too."""
    _start(early_config)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "no_tirlint: --tirlint leaves this test's kernels alone")
    _start(config)

"""Tools and data that a developer's machine may lack but CI may not."""

import os
import shutil

import pytest

needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is missing, which even CI may lack")


def require(present, what):
    if present:
        return
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")


def require_cmake():
    for tool in ("cmake", "ninja", "cc", "c++"):
        require(shutil.which(tool), tool)

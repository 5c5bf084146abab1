# SPDX-License-Identifier: MIT
"""The QEMU cluster behind scripts/vm."""

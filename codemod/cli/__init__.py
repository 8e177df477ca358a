"""The command line. A command reads its `options`, calls a layer below, and prints one of the `reports`."""

import gc

# Modules, syntax trees and plans are large and leave little garbage in cycles. Looking for some is slow.
gc.set_threshold(1_000_000, 50, 50)

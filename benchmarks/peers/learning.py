"""padasip's adaptive filters.

Request: {"filter", "mu", "x", "y"}. Reply: {"seconds": the best of three, "weights"}.
With "singly", each row is a call of its own.
"""

import json
import sys
import time

import numpy as np
import padasip

request = json.load(sys.stdin)
x, y, times = np.array(request["x"]), np.array(request["y"]), []
for _ in range(3):
    adaptive = getattr(padasip.filters, request["filter"])(x.shape[1], mu=request["mu"], w="zeros")
    started = time.perf_counter()
    if request.get("singly"):
        for row, target in zip(x, y, strict=True):
            adaptive.adapt(target, row)
    else:
        adaptive.run(y, x)
    times.append(time.perf_counter() - started)
print(json.dumps({"seconds": min(times), "weights": adaptive.w.tolist()}))

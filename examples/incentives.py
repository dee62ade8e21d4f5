"""Who should be offered cash to collect an HIV test result? Real data, and no medical guidance.

They are from Thornton (2008), "The Demand for, and Impact of, Learning HIV Status", American Economic Review
98(5): a trial in rural Malawi, with vouchers of random size. The package `causaldata` has a copy.

pip install causaldata
python examples/incentives.py
"""

import numpy as np
import pandas as pd
from causaldata import thornton_hiv

import headstart as hs

WORTH = 3.0  # in dollars, of one collected result; this is the example's own assumption

trial = thornton_hiv.load_pandas().data.dropna(subset=["got", "tinc"])
decisions = pd.DataFrame(
    {
        "distance": trial["distvct"],
        "age": trial["age"],
        "action": pd.cut(
            trial["tinc"], [-np.inf, 0, 0.6, 1.5, np.inf], labels=["none", "small", "mid", "large"]
        ),
        "reward": trial["got"] * (WORTH - trial["tinc"]),  # a voucher is paid only to those who come
    }
)
log = hs.load_log(decisions, discount=0)

for voucher in decisions["action"].cat.categories:
    print(f"Always {voucher}: {hs.evaluate(log, lambda _, voucher=voucher: voucher)}")
print(hs.improve(log))

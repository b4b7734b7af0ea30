"""Multiplies a Matrix Market file by a vector of ones: sparse_product.py [FILE]"""

import sys
from pathlib import Path

import sennit as sn

path = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).with_name("links.mtx")
a = sn.load_sparse(path).to(sn.default_device()).optimize()
print(a.describe())
print("row sums:", a @ sn.ones(a.shape[1], a.dtype))

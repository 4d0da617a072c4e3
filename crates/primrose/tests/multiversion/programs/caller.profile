primrose profile 1
# Symbol, fingerprint, share of the time, and each version's CPU milliseconds +- standard error.
caller f7cd1ef203e98ce9 99.10% default=78.90+-6.46 x86-64-v3=39.79+-3.73
check e75736c9098edb8c 0.00%

Take a covered unit's diagnostics from a plain run

Many warnings depend on what the optimiser makes of a function, which tracking changes. A supervisor now runs the
compiler proper plainly where there may be any, and repeats a covered run that alone fails without the measure at
fault. That also serves C that compiles only when optimised, profiles and precompiled headers.

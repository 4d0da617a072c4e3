//! The costs of x86-64. The latencies are round figures for Intel and AMD cores since Haswell and Zen.
//! `primrose-bench cost-model` fits the other times, and the guesses at loops, to functions measured on Zen 3.

use crate::costs::{Class, Cost, Costs};

pub(crate) const COSTS: Costs = Costs {
    classes: [
        (Class::Move, Cost { busy: 0.0, latency: 0.0 }),
        (Class::Integer, Cost { busy: 0.28, latency: 1.0 }),
        (Class::Shift, Cost { busy: 0.71, latency: 1.5 }),
        (Class::BitScan, Cost { busy: 3.0, latency: 3.5 }),
        (Class::Multiply, Cost { busy: 0.89, latency: 3.0 }),
        (Class::Divide, Cost { busy: 8.0, latency: 14.0 }),
        (Class::Jump, Cost { busy: 0.55, latency: 0.0 }),
        (Class::Call, Cost { busy: 11.0, latency: 0.0 }),
        (Class::Vector, Cost { busy: 0.28, latency: 1.0 }),
        (Class::VectorMultiply, Cost { busy: 0.6, latency: 4.0 }),
        (Class::Float, Cost { busy: 0.43, latency: 3.5 }),
        (Class::FloatDivide, Cost { busy: 5.2, latency: 12.0 }),
        (Class::Shuffle, Cost { busy: 0.51, latency: 1.0 }),
        (Class::Permute, Cost { busy: 1.4, latency: 3.0 }),
        (Class::Transfer, Cost { busy: 0.92, latency: 3.0 }),
    ],
    load: Cost { busy: 0.44, latency: 5.0 },
    store: Cost { busy: 0.86, latency: 1.0 },
    issue: 0.25,
    byte: 0.022,
    data_branch: 0.61,
    window: 55.0,
    stub: 0.84,
    vector_bytes: 32.0,
    bytes_walked: 720.0,
    trips: 9.7,
    loop_odds: 5.7,
    vector_odds: 38.0,
    trust: 0.2,
    price: 0.05,
    raised_price: 0.025,
};

//! The costs of AArch64: round figures for the Neoverse V1 and V2 cores. They are not fitted to any measurement.
//! The vector units of both do as much in a cycle with NEON as with SVE, so they count as 16 bytes wide.
//! The guesses at loops are about programs, not cores, and follow those that were fitted on x86-64.

use crate::costs::{Class, Cost, Costs};

pub(crate) const COSTS: Costs = Costs {
    classes: [
        (Class::Move, Cost { busy: 0.0, latency: 0.0 }),
        (Class::Integer, Cost { busy: 0.25, latency: 1.0 }),
        (Class::Shift, Cost { busy: 0.25, latency: 1.0 }),
        (Class::BitScan, Cost { busy: 0.25, latency: 1.0 }),
        (Class::Multiply, Cost { busy: 0.5, latency: 2.0 }),
        (Class::Divide, Cost { busy: 8.0, latency: 12.0 }),
        (Class::Jump, Cost { busy: 0.5, latency: 0.0 }),
        (Class::Call, Cost { busy: 12.0, latency: 0.0 }),
        (Class::Vector, Cost { busy: 0.25, latency: 2.0 }),
        (Class::VectorMultiply, Cost { busy: 0.5, latency: 4.0 }),
        (Class::Float, Cost { busy: 0.25, latency: 2.0 }),
        (Class::FloatDivide, Cost { busy: 4.0, latency: 10.0 }),
        (Class::Shuffle, Cost { busy: 0.25, latency: 2.0 }),
        (Class::Permute, Cost { busy: 0.5, latency: 4.0 }),
        (Class::Transfer, Cost { busy: 0.75, latency: 3.0 }),
    ],
    load: Cost { busy: 0.33, latency: 5.0 },
    store: Cost { busy: 0.5, latency: 1.0 },
    issue: 0.2,
    byte: 0.02,
    data_branch: 1.2,
    window: 30.0,
    stub: 1.5,
    vector_bytes: 16.0,
    bytes_walked: 720.0,
    trips: 10.0,
    loop_odds: 6.0,
    vector_odds: 40.0,
    trust: 0.2,
    price: 0.05,
    raised_price: 0.025,
};

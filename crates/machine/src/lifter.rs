//! Chooses each architecture's translation into steps, and its calling convention.

use primrose_base::Architecture;

use crate::instruction::Instruction;
use crate::step::{Convention, Step, Steps};
use crate::{aarch64, x86};

/// Turns instructions into steps, reusing its buffers.
pub(crate) struct Lifter {
    architecture: Architecture,
    steps: Steps,
    x86: iced_x86::InstructionInfoFactory,
}

impl Lifter {
    pub fn new(architecture: Architecture) -> Self {
        Self { architecture, steps: Steps::default(), x86: iced_x86::InstructionInfoFactory::new() }
    }

    pub fn lift(&mut self, instruction: &Instruction) -> &[Step] {
        self.steps.0.clear();
        if instruction.size > 0 {
            match self.architecture {
                Architecture::X86_64 => x86::lift(instruction, &mut self.x86, &mut self.steps),
                Architecture::AArch64 => aarch64::lift(instruction, &mut self.steps),
            }
        }
        &self.steps.0
    }
}

impl Convention {
    pub(crate) fn of(architecture: Architecture) -> &'static Self {
        match architecture {
            Architecture::X86_64 => &x86::CONVENTION,
            Architecture::AArch64 => &aarch64::CONVENTION,
        }
    }
}

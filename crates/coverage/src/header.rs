//! What both kinds of file begin with, a magic word and a version, and the fields that follow.

use std::io::Read;

use crate::Fault;

pub const VERSION: usize = 8;

pub struct Header {
    pub magic: &'static [u8; VERSION],
    pub size: usize,
    pub newest: u32,
}

impl Header {
    /// One whose other fields are zero.
    pub fn blank(&self, version: u32) -> Vec<u8> {
        [&self.magic[..], &version.to_le_bytes(), &vec![0; self.size - VERSION - 4]].concat()
    }

    /// Takes in no more than the header.
    pub fn read(&self, file: impl Read) -> Result<Vec<u8>, Fault> {
        match self.read_in_any_order(file)? {
            (bytes, Order::Little) => Ok(bytes),
            _ => Err(Fault::Foreign),
        }
    }

    /// A big-endian file has the magic word backwards.
    pub fn read_in_any_order(&self, file: impl Read) -> Result<(Vec<u8>, Order), Fault> {
        let mut bytes = Vec::new();
        file.take(self.size as u64).read_to_end(&mut bytes)?;
        let magic = &bytes[..bytes.len().min(VERSION)];
        let order = match magic {
            _ if self.magic.starts_with(magic) => Order::Little,
            _ if magic.iter().eq(self.magic.iter().rev()) => Order::Big,
            _ => return Err(Fault::Foreign),
        };
        match bytes.get(VERSION..VERSION + 4).map(|version| order.u32(version, 0)) {
            Some(version) if !(1..=self.newest).contains(&version) => Err(Fault::Version(version)),
            _ if bytes.len() < self.size => Err(Fault::Truncated),
            _ => Ok((bytes, order)),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Order {
    Little,
    Big,
}

impl Order {
    pub fn u32(self, bytes: &[u8], offset: usize) -> u32 {
        (if let Self::Big = self { u32::from_be_bytes } else { u32::from_le_bytes })(read(bytes, offset))
    }

    pub fn u64(self, bytes: &[u8], offset: usize) -> u64 {
        (if let Self::Big = self { u64::from_be_bytes } else { u64::from_le_bytes })(read(bytes, offset))
    }
}

/// The little-endian number at `offset`, which the caller knows to be in range.
pub fn read_u32(bytes: &[u8], offset: usize) -> u32 {
    u32::from_le_bytes(read(bytes, offset))
}

pub fn read<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes[offset + index])
}

pub fn write(bytes: &mut [u8], offset: usize, value: &[u8]) {
    bytes[offset..offset + value.len()].copy_from_slice(value);
}

//! One harness for each format. Each checks what must hold of any input that the parser accepts.

pub mod coverage;
pub mod dump;
pub mod ir;
pub mod lists;
pub mod profile;
pub mod records;
pub mod wire;

/// Makes an empty folder in the scratch folder.
fn empty_folder(name: &str) {
    std::fs::remove_dir_all(name).ok();
    std::fs::create_dir(name).expect("the scratch folder takes files");
}

fn write(name: &str, content: &[u8]) {
    std::fs::write(name, content).expect("the scratch folder takes files");
}

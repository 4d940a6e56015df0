//! The `mig` program.

fn main() -> std::process::ExitCode {
    mig::main(mig::registry())
}

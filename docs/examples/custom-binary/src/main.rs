//! `mig` with a process plugin, a Kettle step and a driver of its own.

mod driver;
mod plugin;
mod step;

fn main() -> std::process::ExitCode {
    let mut registry = mig::registry();
    plugin::register(&mut registry);
    step::register(&mut registry);
    driver::register(&mut registry);
    mig::main(registry)
}

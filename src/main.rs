use std::process::ExitCode;

fn main() -> ExitCode {
    extguard::main()
}

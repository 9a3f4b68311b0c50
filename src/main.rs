use std::process::ExitCode;

// Reading a cluster makes and frees millions of small values in several threads, at which the C libraries' allocators
// are slow. A program that embeds the library keeps its own.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    extguard::main()
}

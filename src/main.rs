fn main() -> std::process::ExitCode {
    rekindle::cli::run("rekindle")
}

//! Runs jobs in turn, so that whatever else loads the machine loads them alike, and takes medians.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

pub struct Job {
    name: String,
    program: PathBuf,
    args: Vec<String>,
    code: i32,
}

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// In all threads, and in the kernel.
    pub cpu_seconds: f64,
    /// The peak resident memory.
    pub megabytes: f64,
}

impl Job {
    /// Its output goes to `NAME.out`.
    pub fn new(name: &str, program: &Path, args: &str) -> Job {
        Job { name: name.into(), program: program.into(), args: shlex::split(args).unwrap(), code: 0 }
    }

    pub fn exiting(self, code: i32) -> Job {
        Job { code, ..self }
    }

    fn run(&self, dir: &Path) -> Cost {
        // GNU time rounds to hundredths of a second, which is too coarse for a small input.
        let script = r#"TIMEFORMAT='%3U %3S'; { time command time -q -f %M -o peak "$@" 2>&3; } 3>&2 2>cpu"#;
        let mut command = Command::new("bash");
        command.args(["-c", script, "bash"]).arg(&self.program).args(&self.args).current_dir(dir);
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", dir)
            .env("KUBECONFIG", "kubeconfig");
        command.stdout(File::create(dir.join(format!("{}.out", self.name))).unwrap());
        let started = Instant::now();
        let ended = command.output().expect("bash is installed");
        let seconds = started.elapsed().as_secs_f64();
        assert_eq!(ended.status.code(), Some(self.code), "{}: {}", self.name, String::from_utf8_lossy(&ended.stderr));
        let kibibytes: f64 = fs::read_to_string(dir.join("peak")).unwrap().trim().parse().unwrap();
        let cpu = fs::read_to_string(dir.join("cpu")).unwrap();
        let cpu_seconds = cpu.split_whitespace().map(|part| part.parse::<f64>().unwrap()).sum();
        Cost { seconds, cpu_seconds, megabytes: kibibytes * 1024.0 / 1e6 }
    }
}

pub fn measure<const N: usize>(dir: &Path, rounds: usize, jobs: [&Job; N]) -> [Cost; N] {
    let costs: Vec<[Cost; N]> = (0..rounds).map(|_| jobs.map(|job| job.run(dir))).collect();
    println!("\nload {}", fs::read_to_string("/proc/loadavg").unwrap_or_default().trim());
    std::array::from_fn(|index| {
        let sorted = |part: fn(&Cost) -> f64| {
            let mut values: Vec<f64> = costs.iter().map(|round| part(&round[index])).collect();
            values.sort_by(f64::total_cmp);
            values
        };
        let (times, megabytes) = (sorted(|cost| cost.seconds), sorted(|cost| cost.megabytes)[rounds / 2]);
        let (name, seconds, least, most) = (&jobs[index].name, times[rounds / 2], times[0], times[rounds - 1]);
        let cpu_seconds = sorted(|cost| cost.cpu_seconds)[rounds / 2];
        let range = format!("{least:.2} to {most:.2}, {rounds} runs");
        println!("{name:16} {seconds:6.2} s ({range}) {cpu_seconds:7.3} s of CPU {megabytes:6.0} MB");
        Cost { seconds, cpu_seconds, megabytes }
    })
}

pub fn at_most(what: &str, value: f64, target: f64) {
    println!("{:6} {what}: {value:.2} (at most {target})", if value <= target { "met" } else { "MISSED" });
}

pub fn at_least(what: &str, value: f64, target: f64) {
    println!("{:6} {what}: {value:.2} (at least {target})", if value >= target { "met" } else { "MISSED" });
}

//! The pool of processes on this machine.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use squall_wms::BoxedError;

use crate::family::Family;
use crate::pool::{Ending, Finished, Job, MAX_STDERR_BYTES, MAX_STDOUT_BYTES, OWN_PROGRAM, Pool};

/// How long to wait for the output of an ended command, which a daemon that it started may keep open for ever.
const OUTPUT_GRACE: Duration = Duration::from_secs(1);

/// Runs each job as a child process. Nothing that a job starts outlives the job, or the pool.
#[derive(Debug)]
pub struct LocalPool {
    own_program: PathBuf,
    running: BTreeMap<u32, Running>,
    sender: Sender<Finished>,
    finished: Receiver<Finished>,
}

#[derive(Debug)]
struct Running {
    process: u32,
    /// Taken by whichever comes first: the end of the process, or the decision to stop it.
    family: Arc<Mutex<Option<Family>>>,
    deadline: Option<Instant>,
    timed_out: bool,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Running {
    /// Returns whether it was still running.
    fn stop(&self) -> bool {
        lock(&self.family).take().inspect(|family| family.kill_tree(self.process)).is_some()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop();
    }
}

impl LocalPool {
    /// `own_program` is what to run for a command whose program is [`OWN_PROGRAM`].
    pub fn new(own_program: impl Into<PathBuf>) -> Self {
        let (sender, finished) = mpsc::channel();
        Self { own_program: own_program.into(), running: BTreeMap::new(), sender, finished }
    }

    fn start(&self, job: Job) -> io::Result<Running> {
        let program = match job.argv[0].as_str() {
            OWN_PROGRAM => self.own_program.clone(),
            path if path.contains('/') => job.folder.join(path),
            name => name.into(),
        };
        let mut command = Command::new(program);
        command.args(&job.argv[1..]).current_dir(&job.folder);
        let (family, child) =
            Family::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
        let deadline = job.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let running =
            Running { process: child.id(), family: Arc::new(Some(family).into()), deadline, timed_out: false };
        let (family, sender) = (Arc::clone(&running.family), self.sender.clone());
        thread::Builder::new().spawn(move || {
            let id = job.id;
            let finished =
                attend(job, child, &family).unwrap_or_else(|error| broken(id, "could not be watched", &error));
            // Nobody listens once the pool is gone.
            let _ = sender.send(finished);
        })?;
        Ok(running)
    }
}

fn broken(id: u32, what: &str, error: &io::Error) -> Finished {
    Finished { id, ending: Ending::Broken(format!("{what}: {error}")), stdout: Vec::new(), stderr: Vec::new() }
}

/// Feeds a process and drains it, each pipe on a thread of its own so that none can block another, until it ends.
fn attend(job: Job, mut child: Child, family: &Mutex<Option<Family>>) -> io::Result<Finished> {
    let (reading, all_read) = mpsc::channel::<()>();
    let stdout = drain(child.stdout.take(), reading.clone(), |kept| kept.truncate(MAX_STDOUT_BYTES + 1))?;
    let stderr =
        drain(child.stderr.take(), reading, |kept| drop(kept.drain(..kept.len().saturating_sub(MAX_STDERR_BYTES))))?;
    if let Some(mut stdin) = child.stdin.take().filter(|_| !job.stdin.is_empty()) {
        // A command need not read its input.
        thread::Builder::new().spawn(move || drop(stdin.write_all(job.stdin.as_bytes())))?;
    }
    let status = child.wait()?;
    lock(family).take();
    let _ = all_read.recv_timeout(OUTPUT_GRACE);
    let ending = status.code().map_or_else(|| Ending::Broken(format!("was ended by {status}")), Ending::Exited);
    let [stdout, stderr] = [stdout, stderr].map(|kept| std::mem::take(&mut *lock(&kept)));
    Ok(Finished { id: job.id, ending, stdout, stderr })
}

/// Reads a pipe to its end, and then drops `reading`. `trim` bounds what is kept.
fn drain(
    pipe: Option<impl Read + Send + 'static>,
    reading: Sender<()>,
    trim: fn(&mut Vec<u8>),
) -> io::Result<Arc<Mutex<Vec<u8>>>> {
    let kept = Arc::new(Mutex::new(Vec::new()));
    let mut keeper = Keeper { kept: Arc::clone(&kept), trim };
    thread::Builder::new().spawn(move || {
        let _ = pipe.map(|mut pipe| io::copy(&mut pipe, &mut keeper));
        drop(reading);
    })?;
    Ok(kept)
}

struct Keeper {
    kept: Arc<Mutex<Vec<u8>>>,
    trim: fn(&mut Vec<u8>),
}

impl Write for Keeper {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut kept = lock(&self.kept);
        kept.extend_from_slice(bytes);
        (self.trim)(&mut kept);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Pool for LocalPool {
    fn submit(&mut self, job: Job) -> Result<(), BoxedError> {
        let id = job.id;
        match self.start(job) {
            Ok(running) => drop(self.running.insert(id, running)),
            Err(error) => self.sender.send(broken(id, "could not be started", &error))?,
        }
        Ok(())
    }

    fn cancel(&mut self, id: u32) {
        self.running.remove(&id);
    }

    fn wait(&mut self, patience: Duration) -> Result<Option<Finished>, BoxedError> {
        let now = Instant::now();
        for running in self.running.values_mut() {
            if running.deadline.take_if(|deadline| *deadline <= now).is_some() {
                running.timed_out = running.stop();
            }
        }
        let deadlines = self.running.values().filter_map(|running| running.deadline);
        let patience = deadlines.map(|deadline| deadline - now).fold(patience, Duration::min);
        let Ok(mut finished) = self.finished.recv_timeout(patience) else { return Ok(None) };
        if self.running.remove(&finished.id).is_some_and(|running| running.timed_out) {
            finished.ending = Ending::TimedOut;
        }
        Ok(Some(finished))
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;

    fn job(argv: &[&str], folder: &Path) -> Job {
        let argv = argv.iter().map(|&argument| argument.into()).collect();
        let (name, stdin) = (String::new(), String::new());
        Job { id: 7, name, argv, folder: folder.into(), stdin, timeout: None, light: false, worker: 0, cores: 1 }
    }

    fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
        let try_and_pause = |_| {
            thread::sleep(Duration::from_millis(5));
            attempt()
        };
        (0..6000).find_map(try_and_pause).expect("it happens within 30 s")
    }

    fn finish(job: Job) -> Finished {
        let mut pool = LocalPool::new("echo");
        pool.submit(job).unwrap();
        eventually(|| pool.wait(Duration::ZERO).unwrap())
    }

    /// Starts a shell with a child of its own, and gives the child's id.
    fn start_grandchild(pool: &mut LocalPool, script: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        pool.submit(job(&["sh", "-c", script], folder.path())).unwrap();
        eventually(|| fs::read_to_string(folder.path().join("id")).ok().filter(|id| id.ends_with('\n'))).trim().into()
    }

    fn await_death(process: &str) {
        // An orphan may stay a zombie where nothing reaps it.
        let stat = || fs::read_to_string(format!("/proc/{process}/stat"));
        eventually(|| (!stat().is_ok_and(|stat| !stat.contains(") Z "))).then_some(()));
    }

    #[test]
    fn arguments_reach_the_program_untouched() {
        let finished = finish(job(&[OWN_PROGRAM, "$HOME; `id` *"], Path::new("/")));
        assert_eq!((finished.ending, finished.stdout), (Ending::Exited(0), b"$HOME; `id` *\n".to_vec()));
    }

    #[test]
    fn full_pipes_do_not_block_and_output_is_bounded() {
        let script = "head -c 20000000 /dev/zero; head -c 200000 /dev/zero >&2; wc -c >&2; exit 3";
        let finished = finish(Job { stdin: "x".repeat(1_000_000), ..job(&["sh", "-c", script], Path::new("/")) });
        assert_eq!(finished.ending, Ending::Exited(3));
        assert_eq!((finished.stdout.len(), finished.stderr.len()), (MAX_STDOUT_BYTES + 1, MAX_STDERR_BYTES));
        assert!(finished.stderr.ends_with(b"1000000\n"));
    }

    #[test]
    fn a_job_that_cannot_start_or_runs_too_long_says_so() {
        let missing = finish(job(&["./no-such-program"], Path::new("/"))).ending;
        assert!(matches!(missing, Ending::Broken(problem) if problem.starts_with("could not be started")));
        let slow = Job { timeout: Some(Duration::from_millis(20)), ..job(&["sleep", "600"], Path::new("/")) };
        assert_eq!(finish(slow).ending, Ending::TimedOut);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn descendants_end_with_the_job_or_the_pool() {
        let mut pool = LocalPool::new("echo");
        await_death(&start_grandchild(&mut pool, "sleep 600 & echo $! > id"));
        eventually(|| pool.wait(Duration::ZERO).unwrap());

        let outside_the_group = start_grandchild(&mut pool, "setsid sh -c 'echo $$ > id; exec sleep 600' & wait");
        pool.cancel(7);
        await_death(&outside_the_group);

        let last = start_grandchild(&mut pool, "sleep 600 & echo $! > id; wait");
        drop(pool);
        await_death(&last);
    }
}

//! A process with all that it starts, which end together.

use std::io;
use std::process::{Child, Command};

/// A process group. Dropping this kills it, and so does the death of this process, whatever the cause.
#[derive(Debug)]
pub(crate) struct Family {
    /// Leads the group, and kills it when its standard input closes. While it lives, the group's id is not reused.
    warden: Child,
}

#[cfg(unix)]
mod unix {
    use std::fs;
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;

    use nix::sys::signal::{Signal, kill, killpg};
    use nix::unistd::Pid;

    use super::{Child, Command, Family, io};

    /// It ignores the signals with which a script may end its own group.
    const WARDEN: &str = "trap '' HUP INT TERM; read line; kill -s KILL 0";

    impl Family {
        pub(crate) fn start(command: &mut Command) -> io::Result<(Self, Child)> {
            let mut warden = Command::new("/bin/sh");
            warden.args(["-c", WARDEN]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            let family = Self { warden: warden.process_group(0).spawn()? };
            let child = command.process_group(family.warden.id() as i32).spawn()?;
            Ok((family, child))
        }

        /// Kills a member that still runs, and its descendants, even those that have left the group.
        pub(crate) fn kill_tree(&self, member: u32) {
            let (mut found, mut unvisited) = (Vec::new(), vec![Pid::from_raw(member as i32)]);
            while let Some(process) = unvisited.pop() {
                // A stopped process starts no more children. One that has just ended needs no signal.
                let _ = kill(process, Signal::SIGSTOP);
                unvisited.extend(children(process));
                found.push(process);
            }
            for process in found {
                let _ = kill(process, Signal::SIGKILL);
            }
        }
    }

    /// Only Linux lists them.
    fn children(process: Pid) -> Vec<Pid> {
        let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
        let lists: String =
            threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
        lists.split_whitespace().filter_map(|child| child.parse().ok()).map(Pid::from_raw).collect()
    }

    impl Drop for Family {
        fn drop(&mut self) {
            let _ = killpg(Pid::from_raw(self.warden.id() as i32), Signal::SIGKILL);
            let _ = self.warden.wait();
        }
    }
}

#[cfg(not(unix))]
impl Family {
    pub(crate) fn start(_: &mut Command) -> io::Result<(Self, Child)> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "running commands needs a Unix system"))
    }

    pub(crate) fn kill_tree(&self, _: u32) {}
}

//! Outputs that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::TempPath;

use crate::text::printable;

const BUFFER_BYTES: usize = 64 << 10;
const MAX_LINKS: usize = 40;

const TEMPORARY_PREFIX: &str = ".squall-";

/// The temporary files in flight.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Deletes the temporary file of every [`AtomicFile`] in flight, for a Ctrl-C handler.
///
/// Hold the result until the process exits: meanwhile no file can be created or committed.
#[must_use = "other threads may create files again once this is dropped"]
pub fn remove_unfinished_files() -> impl Sized {
    let mut paths = unfinished();
    for path in paths.drain(..) {
        let _ = fs::remove_file(path);
    }
    paths
}

/// An output that could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write `{}`: {cause}\nhelp: {}", printable(&.path.to_string_lossy()), remedy(.cause))]
pub struct OutputError {
    /// The output's path, as the user gave it.
    pub path: PathBuf,
    /// What the system said.
    pub cause: io::Error,
}

impl OutputError {
    /// The error for a failed write to `path`.
    pub fn new(path: impl Into<PathBuf>, cause: io::Error) -> Self {
        Self { path: path.into(), cause }
    }
}

fn remedy(cause: &io::Error) -> &'static str {
    use io::ErrorKind::*;
    match cause.kind() {
        NotFound | NotADirectory => "create its folder first, or choose another path",
        PermissionDenied | ReadOnlyFilesystem => "choose a file and a folder that you may write to",
        StorageFull | QuotaExceeded | FileTooLarge => "free some space, or write to another disk",
        IsADirectory => "name a file, not a folder",
        BrokenPipe => "the program that was reading it has stopped",
        _ => "check the path and its disk",
    }
}

/// A buffered output that replaces its path only on [`commit`](Self::commit). Dropping it leaves the old file.
///
/// A name that ends in `.gz` is compressed. A symbolic link is followed. A device or a pipe is written directly.
#[derive(Debug)]
pub struct AtomicFile {
    path: PathBuf,
    writer: BufWriter<Encoder>,
    replacement: Option<Replacement>,
}

impl AtomicFile {
    /// Starts an output.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, OutputError> {
        let path = path.as_ref();
        let (file, replacement) = open_output(path).map_err(|cause| OutputError::new(path, cause))?;
        let encoder = if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
            Encoder::Gzip(Box::new(GzEncoder::new(file, Compression::fast())))
        } else {
            Encoder::Plain(file)
        };
        Ok(Self { path: path.into(), writer: BufWriter::with_capacity(BUFFER_BYTES, encoder), replacement })
    }

    /// Whether a file's name is that of an unfinished output, which a killed process leaves behind.
    pub fn is_temporary(name: &std::ffi::OsStr) -> bool {
        name.as_encoded_bytes().starts_with(TEMPORARY_PREFIX.as_bytes())
    }

    /// The error for a failed write to this file.
    pub fn error(&self, cause: io::Error) -> OutputError {
        OutputError::new(&self.path, cause)
    }

    /// Puts the finished file in its place.
    pub fn commit(self) -> Result<(), OutputError> {
        let Self { path, writer, replacement } = self;
        let file = writer.into_inner().map_err(io::IntoInnerError::into_error).and_then(Encoder::finish);
        file.and_then(|file| replacement.map_or(Ok(()), |replacement| replacement.finish(file)))
            .map_err(|cause| OutputError::new(path, cause))
    }
}

impl Write for AtomicFile {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.writer.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Writes a whole file through an [`AtomicFile`].
pub fn write_atomically(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<(), OutputError> {
    let mut file = AtomicFile::create(path)?;
    file.write_all(contents.as_ref()).map_err(|cause| file.error(cause))?;
    file.commit()
}

fn open_output(path: &Path) -> io::Result<(File, Option<Replacement>)> {
    let old = fs::metadata(path).ok();
    let Some(target) = link_target(path)?.filter(|_| old.as_ref().is_none_or(fs::Metadata::is_file)) else {
        return Ok((File::options().append(true).open(path)?, None));
    };
    if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
    }
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut in_flight = unfinished();
    // `File::create_new` gives ordinary permissions, where the library's own files are private.
    let temporary = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder, |path| File::create_new(path))?;
    let (file, temporary) = temporary.into_parts();
    if let Some(old) = old {
        // Some file systems have no permissions to set.
        let _ = file.set_permissions(old.permissions());
    }
    in_flight.push(temporary.to_path_buf());
    Ok((file, Some(Replacement { temporary, target })))
}

/// Follows links, even to a file that does not exist yet. An open descriptor, such as `/dev/stdout`, has no target.
fn link_target(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = path.to_path_buf();
    for _ in 0..MAX_LINKS {
        if path.starts_with("/proc") || path.starts_with("/dev/fd") {
            return Ok(None);
        }
        match fs::read_link(&path) {
            Ok(target) => path = path.parent().unwrap_or(&path).join(target),
            Err(_) => return Ok(Some(path)),
        }
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// A temporary file, and the file that it will become.
#[derive(Debug)]
struct Replacement {
    temporary: TempPath,
    target: PathBuf,
}

impl Replacement {
    fn finish(mut self, file: File) -> io::Result<()> {
        file.sync_all()?;
        drop(file);
        let _in_flight = unfinished();
        fs::rename(&self.temporary, &self.target)?;
        self.temporary.disable_cleanup(true);
        Ok(())
    }
}

impl Drop for Replacement {
    fn drop(&mut self) {
        unfinished().retain(|path| *path != *self.temporary);
    }
}

#[derive(Debug)]
enum Encoder {
    Plain(File),
    Gzip(Box<GzEncoder<File>>),
}

impl Encoder {
    fn finish(self) -> io::Result<File> {
        match self {
            Self::Plain(file) => Ok(file),
            Self::Gzip(encoder) => encoder.finish(),
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(file) => file,
            Self::Gzip(encoder) => encoder,
        }
    }
}

impl Write for Encoder {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_commit_replaces_the_old_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        write_atomically(&path, "old").unwrap();
        AtomicFile::create(&path).unwrap().write_all(&[0; 100_000]).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"old");
        write_atomically(&path, "new").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn gzip_records_no_time_or_name() {
        let folder = tempfile::tempdir().unwrap();
        write_atomically(folder.path().join("a.gz"), "text").unwrap();
        // RFC 1952: two magic bytes, the method, the flags and four bytes of time.
        assert_eq!(fs::read(folder.path().join("a.gz")).unwrap()[..8], [0x1f, 0x8b, 8, 0, 0, 0, 0, 0]);
    }

    #[test]
    fn a_bad_path_has_a_remedy() {
        let folder = tempfile::tempdir().unwrap();
        let problem = |path: &Path| AtomicFile::create(path).unwrap_err().to_string();
        assert!(problem(&folder.path().join("no/out")).contains("help: create its folder"));
        assert!(problem(folder.path()).contains("help: name a file"));
    }

    #[cfg(unix)]
    #[test]
    fn links_are_followed_and_permissions_are_ordinary() {
        let folder = tempfile::tempdir().unwrap();
        let [link, real, plain] = ["link", "real", "plain"].map(|name| folder.path().join(name));
        std::os::unix::fs::symlink("real", &link).unwrap();
        write_atomically(&link, "text").unwrap();
        fs::write(&plain, "").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::metadata(real).unwrap().permissions(), fs::metadata(plain).unwrap().permissions());
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_pipe_is_written_directly() {
        use std::os::fd::AsRawFd;
        let (reader, writer) = io::pipe().unwrap();
        write_atomically(format!("/dev/fd/{}", writer.as_raw_fd()), "text").unwrap();
        drop(writer);
        assert_eq!(io::read_to_string(reader).unwrap(), "text");
    }
}

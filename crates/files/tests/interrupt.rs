//! In a process of its own, since it deletes every temporary file in flight.

use squall_files::{AtomicFile, remove_unfinished_files};

#[test]
fn an_interrupt_leaves_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    let file = AtomicFile::create(folder.path().join("out")).unwrap();
    drop(remove_unfinished_files());
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
    assert!(file.commit().is_err());
}

//! A Mosquitto broker on loopback, for as long as a test needs it.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    os::unix::fs::PermissionsExt,
    path::Path,
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use tempfile::TempDir;

pub struct Broker {
    pub folder: TempDir,
    pub port: u16,
    process: Option<Child>,
}

impl Broker {
    /// `prepare` makes the files that `settings` name.
    pub fn start(settings: &str, prepare: impl FnOnce(&Path)) -> Self {
        let folder = TempDir::new().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        fs::write(folder.path().join("broker.conf"), format!("listener {port} 127.0.0.1\n{settings}\n"))
            .unwrap();
        prepare(folder.path());
        // Started by root, Mosquitto reads its files as another user.
        let files = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
        for path in files.chain([folder.path().to_owned()]) {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        let mut broker = Self { folder, port, process: None };
        broker.resume();
        broker
    }

    pub fn resume(&mut self) {
        let search_path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap());
        let mut command = Command::new("mosquitto");
        command
            .args(["-c", "broker.conf"])
            .env("PATH", search_path)
            .current_dir(&self.folder)
            .stderr(Stdio::null());
        let process = self.process.insert(command.spawn().expect("mosquitto is installed"));
        while TcpStream::connect(("127.0.0.1", self.port)).is_err() {
            assert!(process.try_wait().unwrap().is_none(), "mosquitto stopped");
            thread::sleep(Duration::from_millis(20));
        }
    }

    pub fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().unwrap();
            process.wait().unwrap();
        }
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        self.stop();
    }
}

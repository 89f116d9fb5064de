//! The viewer: screenshots, and a real window under Xvfb that gets real key and mouse events from xdotool.

#[cfg(feature = "viewer")]
pub mod files;
#[cfg(feature = "viewer")]
pub mod panel;

use crate::cli::{assert_fails, command};
use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;
use tumble3d::glam::Vec3;

const NO_TOOLS: &str = "the window tests need Xvfb and xdotool: `scripts/test` installs them";

pub fn without_display(line: &str) -> Command {
    let mut command = command(line);
    command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env_remove("WAYLAND_SOCKET");
    command
}

/// The width of the picture's middle, between the panels, in pixels.
pub const MIDDLE: usize = 320;

/// Takes a screenshot, and returns the pixels of its middle, row by row.
pub fn screenshot(options: &str) -> Vec<[i32; 3]> {
    screenshot_in(tempfile::tempdir().unwrap().path(), options).0
}

/// Like `screenshot`, but runs in a folder and also returns the standard error output.
pub fn screenshot_in(folder: &Path, options: &str) -> (Vec<[i32; 3]>, String) {
    let path = folder.join("shot.png");
    let mut viewer = without_display(&format!("view {options} --size 901x500 --screenshot shot.png"));
    let output = viewer.current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let mut reader = png::Decoder::new(BufReader::new(std::fs::File::open(path).unwrap())).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    assert_eq!((reader.next_frame(&mut bytes).unwrap().width, bytes.len()), (901, 901 * 500 * 3));
    let middle = bytes.chunks(901 * 3).flat_map(|row| row[3 * 320..][..3 * MIDDLE].chunks(3));
    (middle.map(|pixel| [0, 1, 2].map(|i| pixel[i].into())).collect(), String::from_utf8(output.stderr).unwrap())
}

pub fn count(pixels: &[[i32; 3]], is: fn([i32; 3]) -> bool) -> usize {
    pixels.iter().filter(|&&pixel| is(pixel)).count()
}

#[test]
fn a_screenshot_needs_no_display_and_is_the_same_on_both_back_ends() {
    let [on_cpu, on_gpu, with_bounds] = ["--backend cpu", "--backend gpu", "--backend cpu --show bounds"]
        .map(|options| screenshot(&format!("wall:8 --frames 5 {options}")));
    assert!(count(&on_cpu, |[r, g, b]| r > g + 60 && r > b + 60) > 500, "the top is red");
    assert!(count(&on_cpu, |[r, _, b]| b > r + 60) > 5000, "the foot is blue");
    assert!(
        count(&with_bounds, |pixel| pixel == [64, 255, 128]) > 100 + count(&on_cpu, |pixel| pixel == [64, 255, 128])
    );
    assert!(on_cpu.iter().zip(&on_gpu).filter(|(a, b)| (0..3).any(|i| (a[i] - b[i]).abs() > 8)).count() < 50);
}

#[test]
fn a_plane_terrain_a_mesh_and_a_sensor_are_drawn() {
    let pixels = screenshot("shapes:18 --frames 1 --backend cpu");
    assert!(count(&pixels, |[r, g, b]| r.max(g).max(b) - r.min(g).min(b) < 8) > 20_000, "the plane is grey");
    assert!(count(&pixels, |[r, g, b]| g > r && r > b + 15) > 3000, "the terrain is green");
    assert!(
        count(&pixels, |[r, g, b]| (10..30).contains(&(r - g)) && (10..35).contains(&(g - b))) > 300,
        "the mesh is clay"
    );
    assert!(
        count(&pixels, |[r, g, b]| r > 110 && g > r + 30 && (g - b).abs() < 20) > 300,
        "the floor shows through the sensor"
    );
}

#[test]
fn sleeping_bodies_are_dimmed() {
    let [asleep, awake] =
        ["", "--no-sleep"].map(|option| screenshot(&format!("wall:2 --frames 70 --backend cpu {option}")));
    let dimmer = asleep.iter().zip(&awake).filter(|(a, b)| a.iter().max().unwrap() + 30 < *b.iter().max().unwrap());
    assert!(dimmer.count() > 3000);
}

#[test]
fn with_no_display_or_no_adapter_one_line_says_what_to_do() {
    let folder = tempfile::tempdir().unwrap();
    let mut no_adapter = without_display("view --screenshot");
    no_adapter.arg(folder.path().join("shot.png")).env("WGPU_BACKEND", "webgpu");
    let mut cases = vec![(no_adapter, "no GPU adapter")];
    if cfg!(target_os = "linux") {
        cases.extend(["", "view wall:3"].map(|line| (without_display(line), "no display")));
    }
    for (mut command, cause) in cases {
        let output = command.output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(message.lines().count() == 1 && message.contains("`tumble3d run SCENE`"), "{message}");
        assert_fails(output, 1, cause);
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    assert_fails(command("view --size 0x5").output().unwrap(), 2, "0x5");
}

/// A child process that is killed when the test ends, even by a panic.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub struct Desktop {
    viewer: Running,
    events: Receiver<Value>,
    display: String,
    _server: Running,
}

impl Desktop {
    pub fn start(line: &str) -> Self {
        Self::start_in(&std::env::temp_dir(), line)
    }

    pub fn start_in(folder: &Path, line: &str) -> Self {
        // Xvfb picks a free display, and prints its number once it is ready.
        let mut server = Command::new("Xvfb");
        server
            .args("-displayfd 1 -nolisten tcp -screen 0 1280x800x24".split(' '))
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut server = Running(server.spawn().expect(NO_TOOLS));
        let display =
            format!(":{}", BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap());

        let mut viewer = without_display(line);
        viewer.env("DISPLAY", &display).env("WINIT_X11_SCALE_FACTOR", "1").current_dir(folder).stdout(Stdio::piped());
        let mut viewer = Running(viewer.spawn().unwrap());
        let (lines, (sender, events)) = (BufReader::new(viewer.0.stdout.take().unwrap()).lines(), channel());
        std::thread::spawn(move || {
            lines.map_while(Result::ok).try_for_each(|line| sender.send(line.parse().unwrap()).ok())
        });
        Self { viewer, events, display, _server: server }
    }

    /// Runs xdotool on the viewer's window, which is `%1`.
    pub fn send(&self, line: &str) {
        let mut xdotool = Command::new("xdotool");
        xdotool.args(["search", "--name", "^tumble3d$"]).args(line.split(' ')).env("DISPLAY", &self.display);
        assert!(xdotool.status().expect(NO_TOOLS).success(), "{line}");
    }

    /// Presses a key with no window on xdotool's stack, so that it is a real key press and not a synthetic event.
    pub fn key(&self, key: &str) {
        assert!(Command::new("xdotool").args(["key", key]).env("DISPLAY", &self.display).status().unwrap().success());
    }

    pub fn mouse(&self, line: &str) {
        assert!(
            Command::new("xdotool").args(line.split(' ')).env("DISPLAY", &self.display).status().unwrap().success()
        );
    }

    pub fn expect(&self, event: &str) -> Value {
        // The time limit only ends a test that would hang.
        let next =
            || self.events.recv_timeout(Duration::from_secs(120)).unwrap_or_else(|why| panic!("no {event}: {why}"));
        std::iter::repeat_with(next).find(|line| line["event"] == event).unwrap()
    }

    pub fn expect_drawn_at(&self, size: [u32; 2]) {
        while self.expect("drawn")["size"] != Value::from(size.to_vec()) {}
    }

    /// Returns once the viewer has taken this many more steps.
    pub fn let_run(&self, steps: u64) {
        let steps_now = || {
            self.key("v");
            self.expect("velocities");
            self.key("v");
            self.expect("velocities")["steps"].as_u64().unwrap()
        };
        let until = steps_now() + steps;
        while steps_now() < until {}
    }

    /// The player's position after this many more steps of a paused world.
    fn player_after(&self, steps: u32) -> Vec3 {
        for _ in 0..steps {
            self.key("n");
            self.expect("step");
        }
        self.key("h");
        let place = &self.expect("hide")["player"];
        Vec3::from([0, 1, 2].map(|axis| place[axis].as_f64().unwrap() as f32))
    }

    /// Moves the pointer in a frame of its own. Otherwise the move would count as part of a click.
    fn point(&self, x: u32, y: u32) {
        self.let_run(0);
        self.mouse(&format!("mousemove {x} {y}"));
        self.let_run(0);
    }

    pub fn click(&self, x: u32, y: u32) {
        self.point(x, y);
        self.mouse("click 1");
    }

    /// Holds the button down for a frame, as a slider needs.
    pub fn press(&self, x: u32, y: u32) {
        self.point(x, y);
        self.mouse("mousedown 1");
        self.let_run(0);
        self.mouse("mouseup 1");
    }

    #[cfg(target_os = "linux")]
    fn connect(&self) -> (impl x11rb::connection::Connection, u32) {
        let found =
            Command::new("xdotool").args(["search", "--name", "^tumble3d$"]).env("DISPLAY", &self.display).output();
        let window = String::from_utf8(found.unwrap().stdout).unwrap().trim().parse().unwrap();
        (x11rb::connect(Some(&self.display)).unwrap().0, window)
    }

    /// Sends the message that a window manager sends when the close button is clicked.
    #[cfg(target_os = "linux")]
    fn ask_to_close(&self) {
        use x11rb::protocol::xproto::{ClientMessageEvent, ConnectionExt, EventMask};
        let (server, window) = self.connect();
        let atom = |name: &str| server.intern_atom(false, name.as_bytes()).unwrap().reply().unwrap().atom;
        let request = ClientMessageEvent::new(32, window, atom("WM_PROTOCOLS"), [atom("WM_DELETE_WINDOW"), 0, 0, 0, 0]);
        server.send_event(false, window, EventMask::NO_EVENT, request).unwrap().check().unwrap();
    }

    /// Sends the messages that a file manager sends when a file is dragged over the window and dropped.
    #[cfg(target_os = "linux")]
    pub fn drop_file(&self, path: &Path) {
        use x11rb::protocol::xproto::{self, ClientMessageEvent, ConnectionExt, EventMask, PropMode};
        use x11rb::wrapper::ConnectionExt as _;
        let (server, window) = self.connect();
        let atom = |name: &str| server.intern_atom(false, name.as_bytes()).unwrap().reply().unwrap().atom;
        let (selection, target) = (atom("XdndSelection"), atom("text/uri-list"));
        let list = format!("file://{}\r\n", path.display()).replace(' ', "%20");
        let send = |name: &str, data: [u32; 5]| {
            let message = ClientMessageEvent::new(32, window, atom(name), data);
            server.send_event(false, window, EventMask::NO_EVENT, message).unwrap().check().unwrap();
        };
        send("XdndEnter", [window, 5 << 24, target, 0, 0]);
        send("XdndPosition", [window, 0, 0, 0, atom("XdndActionCopy")]);
        server.change_property8(PropMode::REPLACE, window, selection, target, list.as_bytes()).unwrap();
        let (response_type, requestor, property) = (xproto::SELECTION_NOTIFY_EVENT, window, selection);
        let notice = xproto::SelectionNotifyEvent {
            response_type,
            sequence: 0,
            time: 0,
            requestor,
            selection,
            target,
            property,
        };
        server.send_event(false, window, EventMask::NO_EVENT, notice).unwrap();
        send("XdndDrop", [window, 0, 0, 0, 0]);
    }

    fn exit_code(mut self) -> Option<i32> {
        crate::support::eventually(|| self.viewer.0.try_wait().unwrap().is_some());
        self.viewer.0.wait().unwrap().code()
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_window_takes_keys_and_the_mouse_and_survives_its_faults() {
    let desktop = Desktop::start("view wall:5 --size 700x400 --backend cpu --json --rehearse-faults");
    desktop.expect_drawn_at([700, 400]);
    desktop.send("windowfocus --sync %1");

    // Escape closes the list of scenes, and not the viewer.
    desktop.mouse("mousemove 60 61");
    desktop.let_run(2);
    desktop.mouse("click 1");
    desktop.let_run(2);
    desktop.key("Escape");

    // Click the panel's own button, in the row under the scene.
    desktop.mouse("mousemove 80 96");
    desktop.let_run(2);
    desktop.mouse("click 1");
    assert_eq!(desktop.expect("switch")["backend"], "gpu");

    desktop.key("h");
    desktop.expect("hide");
    for backend in ["cpu", "gpu"] {
        desktop.mouse("mousemove 350 250");
        desktop.let_run(2);
        desktop.mouse("mousedown 1 mousemove 353 245");
        let grabbed = desktop.expect("grab");
        desktop.mouse("mousemove 600 40");
        desktop.let_run(60);
        desktop.mouse("mouseup 1");
        let released = desktop.expect("release");
        let moved =
            |axis: usize| released["position"][axis].as_f64().unwrap() - grabbed["position"][axis].as_f64().unwrap();
        assert!(moved(0) > 2.0 && moved(1) > 2.0, "{grabbed} {released}");

        desktop.key("g");
        let switched = desktop.expect("switch");
        assert!(switched["backend"] == backend && switched["steps"].as_u64() >= Some(60), "{switched}");
        desktop.key("r");
        assert_eq!(desktop.expect("reset")["steps"], 0);
    }

    for (key, event, bodies) in [("t", "throw", 17), ("e", "explode", 17), ("c", "contacts", 17), ("p", "pour", 1017)] {
        desktop.key(key);
        assert_eq!(desktop.expect(event)["bodies"], bodies);
    }
    desktop.key("r");
    desktop.key("h");

    for [width, height] in [[500, 450], [1, 1], [640, 360]] {
        desktop.send(&format!("windowsize %1 {width} {height}"));
        desktop.expect_drawn_at([width, height]);
    }
    desktop.send("windowunmap --sync %1 windowmap --sync %1 windowfocus --sync %1");
    // X11 has no zero-size window, and cannot lose a surface on demand, so two keys simulate those events.
    desktop.key("F9");
    while desktop.expect("resize")["size"][0] != 0 {}
    desktop.send("windowsize %1 600 340");
    desktop.expect_drawn_at([600, 340]);
    desktop.key("F10");
    desktop.expect_drawn_at([600, 340]);
    desktop.let_run(5);

    desktop.key("Escape");
    assert_eq!(desktop.exit_code(), Some(0));
}

#[test]
#[cfg(target_os = "linux")]
fn a_lost_device_ends_the_viewer_with_an_error() {
    for backend in ["cpu", "gpu"] {
        let desktop =
            Desktop::start(&format!("view wall:3 --size 400x300 --backend {backend} --json --rehearse-faults"));
        desktop.expect_drawn_at([400, 300]);
        desktop.send("windowfocus --sync %1");
        desktop.key("F11");
        // A panic would give a different exit code.
        assert_eq!(desktop.exit_code(), Some(1));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn hulls_cylinders_and_compounds_can_be_grabbed() {
    let desktop = Desktop::start("view shapes:18 --size 700x400 --backend cpu --json");
    desktop.expect_drawn_at([700, 400]);
    desktop.send("windowfocus --sync %1");
    ["h", "space", "r"].into_iter().for_each(|key| desktop.key(key));
    desktop.expect("reset");
    // A hull, a cylinder and a compound's seat.
    for (x, y, slot) in [(408, 228, 9), (308, 211, 7), (261, 165, 10)] {
        desktop.mouse(&format!("mousemove {x} {y}"));
        desktop.let_run(0);
        desktop.mouse(&format!("mousedown 1 mousemove {} {y}", x + 9));
        assert_eq!(desktop.expect("grab")["body"], slot);
        desktop.mouse("mouseup 1");
        desktop.expect("release");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_key_turns_sleep_off() {
    let desktop = Desktop::start("view wall:2 --size 300x200 --backend cpu --json");
    desktop.expect_drawn_at([300, 200]);
    desktop.send("windowfocus --sync %1");
    for (steps, awake) in [(120, 0), (5, 3)] {
        desktop.let_run(steps);
        desktop.key("z");
        assert_eq!(desktop.expect("sleep")["awake"], awake);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn keys_walk_a_character_over_terrain_and_make_it_jump() {
    let desktop = Desktop::start("view crowd:1 --size 300x200 --backend cpu --json");
    desktop.expect_drawn_at([300, 200]);
    desktop.send("windowfocus --sync %1");
    desktop.key("k");
    let bodies = desktop.expect("play")["bodies"].as_u64().unwrap();

    // While the viewer is paused, the steps are taken one at a time.
    desktop.key("space");
    let after = |steps| desktop.player_after(steps);
    let start = after(1);
    desktop.key("j");
    // 5 m/s for 0.1 s, less g t²/2.
    assert_near!(after(6).y - start.y, 0.451, 0.002);
    let [forwards, right] = ["Up", "Right"].map(|key| {
        let from = after(0);
        desktop.mouse(&format!("keydown {key}"));
        let way = after(6) - from;
        desktop.mouse(&format!("keyup {key}"));
        way.with_y(0.0)
    });
    assert_near!(forwards.length(), 0.3, 0.002);
    assert_near!(forwards.cross(Vec3::Y), right, 0.002);

    desktop.key("k");
    let left = desktop.expect("play");
    assert!(left["bodies"] == bodies - 1 && left["player"].is_null(), "{left}");
}

#[test]
#[cfg(target_os = "linux")]
fn keys_drive_steer_and_reverse_a_car() {
    // The ball rolls away, and leaves level ground.
    let desktop = Desktop::start("view roll:20 --size 200x150 --backend gpu --json");
    desktop.expect_drawn_at([200, 150]);
    desktop.send("windowfocus --sync %1");
    desktop.key("h");
    desktop.let_run(20);
    desktop.key("d");
    assert_eq!(desktop.expect("drive")["bodies"], 3);
    desktop.let_run(60);
    desktop.key("space");

    // The car's velocity after these keys have been held for at least this many steps.
    let hold = |keys: &str, steps| {
        desktop.mouse(&format!("keydown {keys}"));
        desktop.key("space");
        desktop.let_run(steps);
        desktop.key("space");
        let [from, to] = [0, 1].map(|steps| desktop.player_after(steps));
        desktop.mouse(&format!("keyup {keys}"));
        (to - from) / crate::support::STEP
    };
    let straight = hold("Up", 30);
    assert!(straight.length() > 1.5, "{straight}");
    let turned = hold("Up Left", 30);
    assert!(straight.normalize().cross(turned.normalize()).y > 0.1, "{straight} {turned}");
    // The car brakes at over 5 m/s², and then reverses for a second.
    let backwards = hold("Down", 60 + (12.0 * turned.length()) as u64);
    assert!(backwards.dot(turned.normalize()) < -1.5, "{turned} {backwards}");

    desktop.key("d");
    let left = desktop.expect("drive");
    assert!(left["bodies"] == 2 && left["player"].is_null(), "{left}");
}

#[test]
fn wheels_and_joints_are_drawn() {
    // A player brings the camera close.
    let is_dark = |pixel: [i32; 3]| pixel.iter().all(|&channel| channel < 50);
    let [simple, detailed] =
        ["simple", "detailed"].map(|level| screenshot(&format!("crash:{level} --frames 35 --play --backend gpu")));
    assert!(count(&detailed, is_dark) > 100 + count(&simple, is_dark));
    let [plain, shown] =
        ["", "--show joints"].map(|option| screenshot(&format!("chain:5 --frames 20 --backend cpu {option}")));
    let is_white = |pixel: [i32; 3]| pixel.iter().all(|&channel| channel > 245);
    assert!(count(&shown, is_white) > 10 + count(&plain, is_white));
}

#[test]
fn the_camera_follows_the_player() {
    let pixels = screenshot("crowd:20 --play --frames 5 --backend gpu");
    assert!(count(&pixels, |[r, g, b]| r > g + 60 && b > g + 50) > 1500, "the player is magenta");
}

#[test]
#[cfg(target_os = "linux")]
fn a_window_closes_on_request_or_after_its_frames() {
    let desktop = Desktop::start("view wall:3 --size 300x200 --json");
    desktop.expect("drawn");
    desktop.ask_to_close();
    assert_eq!(desktop.exit_code(), Some(0));
    assert_eq!(Desktop::start("view wall:3 --size 300x200 --frames 3").exit_code(), Some(0));
}

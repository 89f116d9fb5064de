//! Saving to files, and corrupt snapshots.

use super::exercise::{exercise, seal};
use super::sample::newest_sample;
use crate::support::*;
use std::fs;
use tumble3d::glam::{Quat, Vec3};
use tumble3d::{Backend, BodyDesc, Error, Shape, Snapshot, World};

#[track_caller]
fn assert_refused(bytes: &[u8], words: &str) {
    let message = World::from_bytes(bytes, &Backend::cpu()).unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

/// A copy with the first occurrence of `old` replaced by `new`, and the checksum corrected.
fn patched(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let at = bytes.windows(old.len()).position(|window| window == old).unwrap();
    let mut bytes = [&bytes[..at], new, &bytes[at + old.len()..]].concat();
    // Correct the length of the first section, which is named "world".
    let length = u64::from_le_bytes(bytes[33..41].try_into().unwrap()) + new.len() as u64 - old.len() as u64;
    bytes[33..41].copy_from_slice(&length.to_le_bytes());
    seal(&mut bytes);
    bytes
}

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[test]
fn a_bad_file_is_named_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let (path, good) = (folder.path().join("slot\u{1b}.t3d"), scene(&Backend::cpu(), "wall:2").to_bytes().unwrap());
    let changed = |at: usize, byte: u8| [&good[..at], &[byte], &good[at + 1..]].concat();
    let cut = format!("truncated: it has 100 of its {} bytes", good.len());
    for (bytes, cause) in [
        (Vec::new(), "it is empty"),
        (b"{\"asset\": {}}".to_vec(), "not a tumble3d snapshot"),
        (good[..5].to_vec(), "truncated"),
        (good[..100].to_vec(), &cut),
        ([&good[..], b"\n"].concat(), "corrupt"),
        (changed(200, !good[200]), "checksum"),
        (changed(8, 77), "its format is version 77"),
        (changed(8, 77), &format!("reads up to version {}", Snapshot::VERSION)),
        (Snapshot::new().to_bytes(), "holds no world"),
    ] {
        fs::write(&path, bytes).unwrap();
        let error = World::load(&path, &Backend::cpu()).unwrap_err();
        let message = error.to_string();
        assert!(
            matches!(error, Error::File { .. }) && message.contains("slot\\u{1b}.t3d") && message.contains(cause),
            "{message}"
        );
    }
    for path in [folder.path(), &folder.path().join("none")] {
        assert!(Snapshot::open(path).unwrap_err().to_string().contains("cannot read it"));
    }
    for at in 0..good.len() {
        assert!(
            Snapshot::from_bytes("", &good[..at]).is_err()
                && Snapshot::from_bytes("", &changed(at, good[at] ^ 4)).is_err()
        );
    }
}

#[test]
fn a_save_takes_the_place_of_the_old_file_or_leaves_nothing() {
    let (folder, mut world) = (tempfile::tempdir().unwrap(), scene(&Backend::cpu(), "wall:2"));
    let path = folder.path().join("slot");
    world.save(&path).unwrap();
    // A hard link to the old file shows that the save does not write into it.
    fs::hard_link(&path, folder.path().join("old")).unwrap();
    run(&mut world, 3);
    world.save(&path).unwrap();
    let steps = |name| World::load(folder.path().join(name), &Backend::cpu()).unwrap().stats().steps;
    assert_eq!((steps("old"), steps("slot")), (0, 3));
    for bad in ["", "none/slot", "slot/under", "new/"] {
        assert!(matches!(world.save(folder.path().join(bad)), Err(Error::File { .. })), "{bad}");
    }
    assert_eq!((fs::read_dir(&folder).unwrap().count(), steps("slot")), (2, 3));
}

#[test]
fn threads_may_save_to_one_file() {
    let (folder, world) = (tempfile::tempdir().unwrap(), scene(&Backend::cpu(), "wall:2"));
    let path = folder.path().join("slot.t3d");
    std::thread::scope(|scope| {
        (0..4).for_each(|_| _ = scope.spawn(|| (0..25).for_each(|_| world.save(&path).unwrap())))
    });
    assert_eq!(std::fs::read(&path).unwrap(), world.to_bytes().unwrap());
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
#[cfg(unix)]
fn a_save_keeps_a_link_and_refuses_a_read_only_file() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let (folder, world) = (tempfile::tempdir().unwrap(), scene(&Backend::cpu(), "wall:2"));
    let [link, file] = ["link.t3d", "file.t3d"].map(|name| folder.path().join(name));
    symlink("file.t3d", &link).unwrap();
    world.save(&link).unwrap();
    assert!(link.is_symlink() && file.is_file());
    std::fs::set_permissions(&file, std::fs::Permissions::from_mode(0o444)).unwrap();
    let error = World::on(&Backend::cpu()).save(&link).unwrap_err().to_string();
    assert!(error.contains("read-only"), "{error}");
    assert_eq!(std::fs::read(&file).unwrap(), world.to_bytes().unwrap());
}

#[test]
fn parts_are_found_by_type_and_name_and_unknown_sections_are_kept() {
    let (mut snapshot, world) = (Snapshot::new(), World::on(&Backend::cpu()));
    ["b", "a", "b"].iter().for_each(|name| snapshot.put(name, &world).unwrap());
    snapshot.put_bytes("a", *b"mine");
    assert!(snapshot.names::<World>().eq(["b", "a"]) && snapshot.bytes("a") == Ok(b"mine"));
    assert!(snapshot.get::<World>("c", &Backend::cpu()).unwrap_err().to_string().contains("no world named \"c\""));
    let mut bytes = snapshot.to_bytes();
    let at = bytes.windows(4).position(|tag| tag == b"USER").unwrap();
    bytes[at..at + 4].copy_from_slice(b"NEXT");
    seal(&mut bytes);
    let later = Snapshot::from_bytes("later", &bytes).unwrap();
    assert!(later.get::<World>("a", &Backend::cpu()).is_ok() && later.bytes("a").is_err() && later.to_bytes() == bytes);
}

#[test]
fn nonsense_under_a_right_checksum_is_refused() {
    let mut world = grounded(&Backend::cpu(), 0.5);
    let mark = |x: f32| x.to_le_bytes();
    let bodies = [0.0, 3.0, 6.0, 9.0].map(|x| add(&mut world, BodyDesc::dynamic(cube()).position([x, 0.5, 0.0])));
    world.remove_body(bodies[2]).and_then(|()| world.remove_body(bodies[3])).unwrap();
    run(&mut world, 2);
    world.set_position(bodies[0], [0.123, 0.5, 0.0]).unwrap();
    world.set_colliders(bodies[1], [Shape::sphere(0.321)]).unwrap();
    let good = world.to_bytes().unwrap();
    let (free, sphere) = (words(&[2, 4, 3, 2, 4, 3]), [&[0][..], &mark(0.321)].concat());
    let second_manifold = words(&[0, 2, 0, 0, 2]);
    for (old, new, cause) in [
        (&mark(0.123)[..], mark(f32::NAN).to_vec(), "NaN, but must be finite"),
        (&mark(0.123), mark(1e20).to_vec(), "a body's position"),
        (&mark(0.321), mark(-1.0).to_vec(), "sphere radius"),
        (&free, words(&[2, 3, 3, 2, 4, 3]), "a body's slot is 3"),
        (&free, words(&[2, 4, 3, 2, 4, 1]), "a collider's slot is 1"),
        (&free, words(&[u32::MAX, 4, 3, 2, 4, 3]), "a count is 4294967295"),
        (&second_manifold, words(&[0, 1, 0, 0, 1]), "a manifold's place"),
        (&second_manifold, words(&[0, 77, 0, 0, 2]), "a manifold's collider"),
        (&sphere, [9, 1, 0, 0, 0].repeat(100_000), "the depth of a shape"),
        (&sphere, vec![11, 0, 0, 0, 0], "a shape's number"),
    ] {
        assert_refused(&patched(&good, old, &new), cause);
    }
}

#[test]
fn a_few_bytes_cannot_ask_for_many_pieces() {
    let mut world = World::on(&Backend::cpu());
    let many = Shape::compound((0..4096).map(|_| Shape::sphere(1.0).at(Vec3::ZERO, Quat::IDENTITY))).unwrap();
    add(&mut world, BodyDesc::fixed(many));
    add(&mut world, BodyDesc::fixed(Shape::sphere(0.321)));
    let sphere = [&[0][..], &0.321_f32.to_le_bytes()].concat();
    assert_refused(&patched(&world.to_bytes().unwrap(), &sphere, &[11, 0, 0, 0, 0]), "a body's pieces is 4096");
}

#[test]
fn empty_joint_slots_are_refused_before_they_are_allocated() {
    let mut world = World::on(&Backend::cpu());
    let body = add(&mut world, BodyDesc::dynamic(cube()));
    let joint = world.add_joint(None, body, tumble3d::JointDesc::ball(Vec3::X)).unwrap();
    world.remove_joint(joint).unwrap();
    // The words describe one empty slot, the free list that holds it, and its generation.
    let rest = words(&[1, 0, 1]);
    let [one, many] = [1, 100_000].map(|count| [words(&[count]), vec![0; count as usize], rest.clone()].concat());
    let bytes = patched(&world.to_bytes().unwrap(), &one, &many);
    let peak = crate::runtime::allocation::peak_of(|| assert_refused(&bytes, "slots of joints"));
    assert!(peak < 50 * bytes.len(), "{peak}");
}

on_both! {
    fn what_is_accepted_of_a_spoilt_sample_can_be_used(backend) {
        let (sample, mut rng, mut accepted) = (newest_sample(), fastrand::Rng::with_seed(1), 0);
        let rounds = if backend.is_gpu() { 40 } else { 1500 };
        for _ in 0..rounds {
            let (mut bytes, at) = (sample.clone(), rng.usize(41..sample.len() - 8));
            match rng.choice([0.0_f32, -1.0, 1e-30, 1e5, -1e12, 3e38]).filter(|_| rng.bool()) {
                Some(number) => bytes[at..at + 4].copy_from_slice(&number.to_le_bytes()),
                None => bytes[at] = rng.u8(..24),
            }
            seal(&mut bytes);
            accepted += u32::from(exercise(&bytes, backend));
        }
        assert!(accepted > rounds / 4 && accepted < rounds, "{accepted}");
    }
}

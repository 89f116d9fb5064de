//! The viewer's spring bones and its choice of solver.

use crate::viewer::{Desktop, count, screenshot};

#[test]
fn strands_are_drawn_where_their_bones_are_on_both_back_ends() {
    let [early, on_cpu, on_gpu, overlaid] = ["1", "45", "45 --backend gpu", "45 --show bones"].map(|options| {
        let backend = if options.contains("gpu") { "" } else { "--backend cpu" };
        screenshot(&format!("hair:200 --frames {options} {backend}"))
    });
    let is_hair = |[r, g, b]: [i32; 3]| r > g + 25 && r > b + 40;
    let differing = |other: &[[i32; 3]]| on_cpu.iter().zip(other).filter(|(a, b)| is_hair(**a) != is_hair(**b)).count();
    let hair = count(&on_cpu, is_hair);
    assert!(hair > 3000 && differing(&early) > hair / 3 && differing(&on_gpu) < hair / 10, "{hair}");
    let is_bone = |[r, g, b]: [i32; 3]| r > 240 && g > 200 && b < 60;
    let is_collider = |[r, g, b]: [i32; 3]| r > g + 80 && b > g + 60;
    assert!(count(&overlaid, is_bone) > 500 + count(&on_cpu, is_bone));
    assert!(count(&overlaid, is_collider) > 100 + count(&on_cpu, is_collider));
}

#[test]
#[cfg(target_os = "linux")]
fn sliders_change_the_plot_and_the_motion() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.vrm"), crate::viewer::files::avatar().glb()).unwrap();
    let desktop = Desktop::start_in(folder.path(), "view a.vrm --size 600x400 --backend cpu --json");
    desktop.expect_drawn_at([600, 400]);
    desktop.send("windowfocus --sync %1");
    let now = || {
        desktop.key("o");
        desktop.expect("bones")["springs"].take()
    };
    let slide = |x, y| {
        desktop.press(x, y);
        now()
    };
    let number = |value: &serde_json::Value| value.as_f64().unwrap();
    let tip_at_rest = || {
        desktop.let_run(150);
        [0, 1].map(|axis| number(&now()["tip"][axis]))
    };
    desktop.key("a");
    let (own, [x, y]) = (now(), tip_at_rest());
    // The bone's stiffness and gravity are equal, so it hangs at 45 degrees. It is 0.3 m long.
    assert_near!(x as f32, -0.1 - 0.3 * 0.5_f32.sqrt(), 0.002);
    assert_near!(y as f32, 1.0 - 0.3 * 0.5_f32.sqrt(), 0.002);

    let (loose, thick) = (slide(335, 80), slide(400, 80));
    assert!(number(&loose["drag_force"]) < 0.1 && number(&loose["swings"]) > 3.0 + number(&own["swings"]), "{loose}");
    assert!(thick["swings"] == 0 && number(&thick["settling_time"]) > 2.0 * number(&own["settling_time"]), "{thick}");
    desktop.click(390, 176);
    let back = desktop.expect("tune")["springs"].take();
    assert_eq!((&back["drag_force"], &back["settling_time"]), (&own["drag_force"], &own["settling_time"]));

    // A slider change moves nothing by itself, and survives a change of back end and a reset.
    desktop.key("space");
    let lifted = slide(408, 128);
    assert!(number(&lifted["spring_force"][1]) > 0.008, "{lifted}");
    assert_near!(number(&lifted["tip"][1]) as f32, y as f32, 0.002);
    for key in ["space", "r"] {
        desktop.key(key);
        assert!(tip_at_rest()[1] > 1.2);
    }
    slide(408, 56);
    desktop.key("g");
    assert_near!(tip_at_rest()[1] as f32, 1.0, 0.03);
}

#[test]
#[cfg(target_os = "linux")]
fn a_solver_that_refuses_leaves_the_viewer_running() {
    let desktop = Desktop::start("view wall:25 --size 300x620 --backend gpu --json");
    desktop.expect_drawn_at([300, 620]);
    desktop.send("windowfocus --sync %1");
    // An error moves the rest of the panel down, until it is clicked.
    let refused = |words: &str| {
        let error = desktop.expect("error");
        assert!(error["message"].as_str().unwrap().contains(words), "{error}");
        desktop.click(60, 84);
    };
    let choose = |row: u32| {
        desktop.click(60, 341);
        desktop.click(60, 368 + 24 * row);
        desktop.expect("settings")
    };
    let chosen = choose(1);
    assert!(chosen["solver"] == "lemke" && chosen["backend"] == "cpu", "{chosen}");
    refused("rows");
    desktop.key("g");
    refused("only on the CPU");

    assert_eq!(choose(0)["solver"], "default");
    desktop.click(30, 365);
    assert!(desktop.expect("settings")["penalty_stiffness"].as_f64() > Some(0.0));
    desktop.key("space");
    desktop.let_run(20);
    desktop.click(30, 413);
    let found = desktop.expect("diagnose")["diagnosis"].take();
    assert!(found["deepest_overlap_mm"].as_f64() > Some(0.1), "springs give way: {found}");
    desktop.key("g");
    assert_eq!(desktop.expect("switch")["backend"], "gpu");
}

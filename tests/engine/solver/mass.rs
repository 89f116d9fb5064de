//! Mass properties, against parry's.

use crate::narrow_phase::solids::oracle;
use crate::support::*;
use parry3d::math::Pose;
use tumble3d::{Backend, BodyDesc, BodyKind, ColliderDesc, World};

#[test]
fn shapes_and_compounds_agree_with_parry() {
    let mut rng = fastrand::Rng::with_seed(11);
    let mut world = World::on(&Backend::cpu());
    for case in 0..60 {
        let mut body = BodyDesc::new(BodyKind::Dynamic);
        let mut parts = Vec::new();
        for part in 0..1 + case / 20 {
            let (shape, density) = (any_shape(&mut rng, case + part, 1.0), between(&mut rng, 100.0, 3000.0));
            let (position, rotation) = (any_vector(&mut rng, 1.0), any_rotation(&mut rng));
            parts.push(oracle(&shape).mass_properties(density).transform_by(&Pose::from_parts(position, rotation)));
            body = body.collider(ColliderDesc::new(shape).density(density).position(position).rotation(rotation));
        }
        let expected: parry3d::mass_properties::MassProperties = parts.into_iter().sum();
        for (scale, body) in [(1.0, body.clone()), (0.25, body.mass(0.25 * expected.mass()))] {
            let body = add(&mut world, body);
            let ours = world.mass_properties(body).unwrap().unwrap();
            let inertia = expected.reconstruct_inertia_matrix() * scale;
            assert_near!(ours.mass, expected.mass() * scale, 1e-4 * ours.mass);
            assert_near!(ours.center, expected.local_com, 1e-4);
            let tolerance = 1e-3 * expected.principal_inertia().max_element();
            assert!(ours.inertia.abs_diff_eq(inertia, tolerance), "{ours:?}\n{inertia}");
        }
    }
}

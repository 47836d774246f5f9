//! The laws of stacking and extension, and agreement with the plain model.

use firn_grant::{GrantStack, Origin, Policy};
use proptest::prelude::*;

use crate::fixture::World;
use crate::model::{self, Ask, Layer, layers, record};

fn verdicts(stack: &GrantStack, world: &World) -> Vec<bool> {
    Ask::all()
        .into_iter()
        .map(|ask| stack.judge(ask.request(world)).is_ok())
        .collect()
}

fn meaning(layers: &[Layer], world: &World) -> Vec<bool> {
    verdicts(&model::stack(layers, world), world)
}

fn implies(narrow: &[bool], wide: &[bool]) -> bool {
    narrow
        .iter()
        .zip(wide)
        .all(|(narrow, wide)| !narrow || *wide)
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, cases: 96, ..ProptestConfig::default() })]

    #[test]
    fn the_guard_and_the_projection_agree_with_the_model(layers in layers()) {
        let world = model::world();
        let stack = model::stack(&layers, &world);
        let projection = stack.projection();
        for ask in Ask::all() {
            let (request, expected) = (ask.request(&world), model::permits(&layers, ask));
            prop_assert_eq!(stack.explain(request.clone()).is_ok(), expected, "guard: {}", request);
            if let Some((access, real)) = request.access() {
                prop_assert_eq!(projection.permits(access, real), expected, "projection: {}", request);
            }
        }
    }

    #[test]
    fn a_stack_is_restrictive_exactly_when_it_refuses_something(layers in layers()) {
        let world = model::world();
        let refuses = meaning(&layers, &world).contains(&false);
        prop_assert_eq!(model::stack(&layers, &world).is_restrictive(), refuses);
    }

    #[test]
    fn restriction_never_widens(layers in layers(), more in record()) {
        let world = model::world();
        let narrowed = [layers.clone(), vec![Layer(vec![more])]].concat();
        prop_assert!(implies(&meaning(&narrowed, &world), &meaning(&layers, &world)));
    }

    #[test]
    fn root_is_neutral_and_a_layer_is_idempotent(layers in layers()) {
        let world = model::world();
        let expected = meaning(&layers, &world);
        let rooted = model::stack(&layers, &world).push(Policy::root(), Origin::default());
        prop_assert_eq!(&verdicts(&rooted, &world), &expected);
        let repeated: Vec<_> = layers.iter().chain(layers.last()).cloned().collect();
        prop_assert_eq!(&meaning(&repeated, &world), &expected);
    }

    #[test]
    fn an_allowance_in_a_fragment_never_narrows(base in record(), more in record()) {
        let world = model::world();
        let extended = [Layer(vec![base.clone(), more.without_exclusions()])];
        prop_assert!(implies(&meaning(&[Layer(vec![base])], &world), &meaning(&extended, &world)));
    }

    #[test]
    fn exclusions_survive_extension(base in record(), more in record()) {
        let world = model::world();
        let extended = meaning(&[Layer(vec![base.clone(), more.clone()])], &world);
        for (ask, permitted) in Ask::all().into_iter().zip(extended) {
            prop_assert!(!(permitted && (base.against(ask) || more.against(ask))), "{:?}", ask);
        }
    }

    #[test]
    fn fragments_join_in_any_order_and_any_number_of_times(base in record(), a in record(), b in record()) {
        let world = model::world();
        let [first, second] = [&a, &b].map(|record| world.fragment(&record.source()));
        let joined = world.policy(&base.source()).extend(second.join(first.clone()).join(first));
        let joined = GrantStack::root().push(joined, Origin::default());
        prop_assert_eq!(verdicts(&joined, &world), meaning(&[Layer(vec![base, a, b])], &world));
    }
}

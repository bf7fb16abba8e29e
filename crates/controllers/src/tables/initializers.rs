//! What an initializer may do, over the state that the controllers make for it.

use warren_authz::enter_as_hook;
use warren_catalog::{LifecycleHook, LifecycleStage};
use warren_meta::well_known::groups::MASTERS;
use warren_meta::{User, yaml};

use super::world::{Step, World};

const WAITING_WORKSPACE: &str = r#"
- WorkspaceType/shop: {spec: {initializer: true}}
- Workspace/shop:
    metadata:
      finalizers: [core.kcp.io/logicalcluster]
      annotations: {experimental.tenancy.kcp.io/owner: '{"username":"creator"}'}
    spec: {type: {path: root, name: shop}}
"#;

#[tokio::test]
async fn permissions_that_cannot_be_read_do_not_give_the_rights_of_the_creator() {
    let steps = |text: &str| yaml::parse_as::<Vec<Step>>(text.as_bytes()).unwrap();
    let mut world = World::start().await;
    world.given(&steps(WAITING_WORKSPACE)).unwrap();
    let (_, logical) = world.resolve("shop LogicalCluster/cluster").unwrap();
    let hook = LifecycleHook { stage: LifecycleStage::Initializing, entry: "root:shop".into() };
    let initializer = User::authenticated("initializer", "", [MASTERS]);
    let enter = |world: &World| enter_as_hook(world.snapshot(), &initializer, &hook, &logical.cluster);
    assert_eq!(enter(&world).unwrap().name, "creator");

    world.write(&steps("- WorkspaceType/shop: {spec: {initializerPermissions: all}}")[0]).unwrap();
    let refusal = enter(&world).unwrap_err();
    assert!(refusal.message.contains("its workspace type cannot be read"), "{refusal}");
}

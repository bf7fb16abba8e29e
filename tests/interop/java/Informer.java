import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** Runs an informer of the fabric8 client at each URL in its arguments, and prints the events of its own writes. */
public final class Informer implements ResourceEventHandler<ConfigMap> {
  private static final String NAME = "from-java";

  private final BlockingQueue<String> events = new LinkedBlockingQueue<>();

  private Informer() {}

  public static void main(String[] urls) throws InterruptedException {
    for (String url : urls) {
      var builder = new KubernetesClientBuilder().editOrNewConfig().withMasterUrl(url).endConfig();
      try (KubernetesClient client = builder.build()) {
        new Informer().run(client);
      }
    }
  }

  private void run(KubernetesClient client) throws InterruptedException {
    var maps = client.configMaps().inNamespace("default");
    // This returns once the watch is open.
    try (var informer = maps.withName(NAME).inform(this)) {
      maps.resource(withText("small")).create();
      printNextEvent();
      // A proxy gets this event in many pieces, some of which end within a character.
      maps.resource(withText("\u20ac".repeat(200_000))).update();
      printNextEvent();
      maps.withName(NAME).delete();
      printNextEvent();
      System.out.println("watching " + informer.isWatching());
    }
  }

  private static ConfigMap withText(String text) {
    return new ConfigMapBuilder().withNewMetadata().withName(NAME).endMetadata().addToData("text", text).build();
  }

  private void printNextEvent() throws InterruptedException {
    System.out.println(events.poll(120, TimeUnit.SECONDS));
  }

  @Override
  public void onAdd(ConfigMap map) {
    events.add("added " + map.getData().get("text").length());
  }

  @Override
  public void onUpdate(ConfigMap old, ConfigMap map) {
    events.add("updated " + map.getData().get("text").length());
  }

  @Override
  public void onDelete(ConfigMap map, boolean wasMissed) {
    events.add(wasMissed ? "missed" : "deleted");
  }
}

import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.clients.consumer.SubscriptionPattern;
import org.apache.kafka.common.serialization.StringDeserializer;

/** The calls that only the 4.x client has. */
final class Driver4 extends Driver {
  public static void main(String[] args) throws Exception {
    if (args[0].equals("share")) {
      share(args[1], args[2]);
    } else {
      new Driver4().run(args);
    }
  }

  @Override
  List<String> groups(Admin admin) throws Exception {
    return admin.listGroups().all().get().stream().map(GroupListing::groupId).toList();
  }

  @Override
  int partitions(Admin admin, String topic) throws Exception {
    return admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions().size();
  }

  @Override
  void subscribeToPattern(KafkaConsumer<String, String> consumer, String pattern) {
    if (CLASSIC) {
      super.subscribeToPattern(consumer, pattern);
    } else {
      consumer.subscribe(new SubscriptionPattern(pattern)); // evaluated by the broker
    }
  }

  private static void share(String group, String topic) {
    var settings = settings(Map.of("group.id", group, "fetch.max.wait.ms", 100));
    try (var consumer = new KafkaShareConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      consumer.subscribe(List.of(topic));
      for (var ended = endOfInput(); !ended.isDone(); ) {
        if (print(consumer.poll(POLL))) {
          for (Optional<? extends RuntimeException> error : consumer.commitSync().values()) {
            if (error.isPresent()) {
              throw error.get();
            }
          }
        }
      }
    }
  }
}

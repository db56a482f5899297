import java.util.List;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ConsumerGroupListing;

/** The calls that only the 2.x client has. */
final class Driver2 extends Driver {
  public static void main(String[] args) throws Exception {
    new Driver2().run(args);
  }

  @Override
  List<String> groups(Admin admin) throws Exception {
    return admin.listConsumerGroups().all().get().stream().map(ConsumerGroupListing::groupId).toList();
  }

  @Override
  int partitions(Admin admin, String topic) throws Exception {
    return admin.describeTopics(List.of(topic)).all().get().get(topic).partitions().size();
  }
}

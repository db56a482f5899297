import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses settings as managed clusters do. A topic with "lenient" in its name may forbid unclean elections. */
public class ManagedCluster implements CreateTopicPolicy {
  @Override
  public void validate(RequestMetadata request) {
    if (request.topic().startsWith("__")) return;
    if (request.configs().containsKey("segment.bytes")
        || (request.configs().containsKey("unclean.leader.election.enable") && !request.topic().contains("lenient"))) {
      throw new PolicyViolationException("Request parameters do not satisfy the configured policy.");
    }
  }

  @Override
  public void configure(Map<String, ?> settings) {}

  @Override
  public void close() {}
}

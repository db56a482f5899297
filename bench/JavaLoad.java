import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * The Java client at its default settings. One JVM serves every run, so that it stays warm. Each line of input is
 * "produce|consume ADDRESS LOGIN TOKEN TOPIC PARTITIONS RECORDS", and is answered with the seconds that it took.
 */
public class JavaLoad {
  public static void main(String[] arguments) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      String[] words = line.split(" ");
      var settings = new HashMap<String, Object>();
      settings.put("bootstrap.servers", words[1]);
      settings.put("security.protocol", "SASL_PLAINTEXT");
      settings.put("sasl.mechanism", "PLAIN");
      settings.put(
          "sasl.jaas.config",
          "org.apache.kafka.common.security.plain.PlainLoginModule required username=\"%s\" password=\"%s\";"
              .formatted(words[2], words[3]));
      int partitions = Integer.parseInt(words[5]);
      int records = Integer.parseInt(words[6]);
      long nanoseconds =
          words[0].equals("produce")
              ? produce(settings, words[4], partitions, records)
              : consume(settings, words[4], partitions, records);
      System.out.println(nanoseconds / 1e9);
    }
  }

  static long produce(Map<String, Object> settings, String topic, int partitions, int records) throws Exception {
    var failure = new AtomicReference<Exception>();
    var value = new byte[1000];
    try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
      producer.send(new ProducerRecord<>(topic, 0, null, value)).get();
      long start = System.nanoTime();
      for (int sent = 1; sent < records; sent++) {
        producer.send(
            new ProducerRecord<>(topic, sent % partitions, null, value),
            (stored, error) -> failure.compareAndSet(null, error));
      }
      producer.flush();
      if (failure.get() != null) throw failure.get();
      return System.nanoTime() - start;
    }
  }

  static long consume(Map<String, Object> settings, String topic, int partitions, int records) {
    List<TopicPartition> all = IntStream.range(0, partitions).mapToObj(n -> new TopicPartition(topic, n)).toList();
    var next = new long[partitions];
    try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      consumer.partitionsFor(topic);
      consumer.assign(all);
      all.forEach(partition -> consumer.seek(partition, 0));
      long start = System.nanoTime();
      for (int read = 0; read < records; ) {
        var polled = consumer.poll(Duration.ofSeconds(60));
        if (polled.isEmpty()) throw new IllegalStateException("records are missing");
        for (var record : polled) {
          if (record.offset() != next[record.partition()]++) throw new IllegalStateException("a record is skipped");
          read++;
        }
      }
      return System.nanoTime() - start;
    }
  }
}

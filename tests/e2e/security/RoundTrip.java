import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * For each line of tab-separated key=value settings, writes numbered records, reads them back, and answers
 * with a line: "ok" and four of the clients' own metrics, or "failed" and the exception.
 */
public final class RoundTrip {
    private RoundTrip() {}

    public static void main(String[] arguments) throws IOException, InterruptedException {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            Map<String, Object> settings = new HashMap<>();
            for (String setting : line.split("\t")) {
                String[] pair = setting.split("=", 2);
                settings.put(pair[0], pair[1]);
            }
            try {
                System.out.println("ok " + run(settings));
            } catch (ExecutionException | RuntimeException failure) {
                StringBuilder causes = new StringBuilder("failed");
                for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
                    causes.append(' ').append(cause.toString().replace('\n', ' '));
                }
                System.out.println(causes);
            }
        }
    }

    private static String run(Map<String, Object> settings) throws ExecutionException, InterruptedException {
        TopicPartition partition = new TopicPartition((String) settings.remove("trip.topic"), 0);
        int count = Integer.parseInt((String) settings.remove("trip.count"));
        String padding = "x".repeat(Integer.parseInt((String) settings.remove("trip.size")));
        long pause = Long.parseLong((String) settings.remove("trip.pause.ms"));
        String tokenUrl = (String) settings.getOrDefault("sasl.oauthbearer.token.endpoint.url", "");
        System.setProperty("org.apache.kafka.sasl.oauthbearer.allowed.urls", tokenUrl);

        List<String> written = new ArrayList<>();
        long first = -1;
        String producerFigures;
        var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
        try {
            for (int index = 0; index < count; index++) {
                written.add(index + padding);
                var record = new ProducerRecord<String, String>(partition.topic(), 0, null, index + padding);
                long offset = producer.send(record).get().offset();
                first = index == 0 ? offset : first;
                Thread.sleep(pause);
            }
            producerFigures = metric(producer.metrics(), "connection-close-total") + " "
                    + metric(producer.metrics(), "successful-reauthentication-total") + " "
                    + metric(producer.metrics(), "produce-throttle-time-max");
        } finally {
            producer.close(Duration.ZERO);
        }

        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.assign(List.of(partition));
            consumer.seek(partition, first);
            List<String> read = new ArrayList<>();
            Instant deadline = Instant.now().plusSeconds(60);
            while (read.size() < count && Instant.now().isBefore(deadline)) {
                for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofMillis(100))) {
                    read.add(record.value());
                }
            }
            if (!read.equals(written)) {
                throw new IllegalStateException("read " + read.size() + " records that are not those written");
            }
            return producerFigures + " " + metric(consumer.metrics(), "fetch-throttle-time-max");
        }
    }

    private static long metric(Map<MetricName, ? extends Metric> metrics, String name) {
        Metric found = metrics.values().stream().filter(m -> m.metricName().name().equals(name)).findAny().get();
        return ((Number) found.metricValue()).longValue();
    }
}

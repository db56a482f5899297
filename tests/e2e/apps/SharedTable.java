import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Produced;

/** Keeps "rates" as a table, in a store that Streams names after the topic, and copies its updates to "seen". */
public final class SharedTable {
  private SharedTable() {}

  public static void main(String[] args) throws IOException {
    Properties properties = new Properties();
    try (Reader reader = Files.newBufferedReader(Path.of(args[0]))) {
      properties.load(reader);
    }
    StreamsBuilder builder = new StreamsBuilder();
    KTable<String, String> rates = builder.table("rates", Consumed.with(Serdes.String(), Serdes.String()));
    rates.toStream().to("seen", Produced.with(Serdes.String(), Serdes.String()));
    // A join is what makes Streams keep the table in a store.
    builder.stream("seen", Consumed.with(Serdes.String(), Serdes.String())).join(rates, (seen, rate) -> rate);

    KafkaStreams streams = new KafkaStreams(builder.build(), properties);
    Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
    streams.start();
  }
}

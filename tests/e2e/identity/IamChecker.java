import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayDeque;
import java.util.Base64;
import java.util.Deque;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import javax.security.auth.callback.Callback;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;
import org.apache.kafka.common.security.oauthbearer.internals.secured.BasicOAuthBearerToken;

/**
 * Checks MSK's IAM tokens. A key's secret is "secret/" and its id. One whose id starts with ASIA needs the session
 * token "session+/=" and its id. One whose id holds LIMITED may log in ten times a second.
 */
public class IamChecker implements AuthenticateCallbackHandler {
  private static final String REGION = "eu-west-1";
  private static final Deque<Long> LIMITED_LOGINS = new ArrayDeque<>();

  @Override
  public void handle(Callback[] callbacks) {
    if (!(callbacks[0] instanceof OAuthBearerValidatorCallback login)) return;
    try {
      String key = check(URI.create(new String(Base64.getUrlDecoder().decode(login.tokenValue()), UTF_8)));
      require(!key.contains("LIMITED") || isWithinLimit(), "Too many connects");
      login.token(new BasicOAuthBearerToken(login.tokenValue(), Set.of(), Long.MAX_VALUE / 2, key, 0L));
      System.err.println("IAM accepted " + key);
    } catch (GeneralSecurityException | RuntimeException fault) {
      login.error(String.valueOf(fault.getMessage()), null, null);
      System.err.println("IAM refused: " + fault.getMessage());
    }
  }

  private static String check(URI url) throws GeneralSecurityException {
    Map<String, String> query = new TreeMap<>();
    for (String pair : url.getRawQuery().split("&")) {
      query.put(pair.split("=")[0], URLDecoder.decode(pair.split("=", 2)[1], UTF_8));
    }
    String signature = query.remove("X-Amz-Signature");
    query.remove("User-Agent");
    String key = query.get("X-Amz-Credential").split("/")[0];
    String time = query.get("X-Amz-Date");
    String scope = time.substring(0, 8) + "/" + REGION + "/kafka-cluster/aws4_request";
    OffsetDateTime signed = OffsetDateTime.parse(time, DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmssX"));
    require(url.getHost().equals("kafka." + REGION + ".amazonaws.com"), "wrong region");
    require(query.get("X-Amz-Credential").equals(key + "/" + scope), "wrong scope");
    require(query.get("Action").equals("kafka-cluster:Connect"), "wrong action");
    require(signed.plusSeconds(Long.parseLong(query.get("X-Amz-Expires"))).isAfter(OffsetDateTime.now()), "expired");
    require(!key.startsWith("ASIA") || ("session+/=" + key).equals(query.get("X-Amz-Security-Token")), "no session");

    StringJoiner canonical = new StringJoiner("&");
    query.forEach((name, value) -> canonical.add(name + "=" + URLEncoder.encode(value, UTF_8)));
    String request = String.join("\n", "GET", "/", canonical.toString(), "host:" + url.getHost(), "", "host", hash(""));
    byte[] secret = ("AWS4secret/" + key).getBytes(UTF_8);
    for (String part : scope.split("/")) secret = hmac(secret, part);
    byte[] expected = hmac(secret, String.join("\n", query.get("X-Amz-Algorithm"), time, scope, hash(request)));
    require(HexFormat.of().formatHex(expected).equals(signature), "Access denied");
    return key;
  }

  private static synchronized boolean isWithinLimit() {
    long now = System.nanoTime();
    LIMITED_LOGINS.removeIf(then -> now - then > 1_000_000_000L);
    return LIMITED_LOGINS.size() < 10 && LIMITED_LOGINS.add(now);
  }

  private static void require(boolean holds, String fault) {
    if (!holds) throw new IllegalArgumentException(fault);
  }

  private static String hash(String text) throws GeneralSecurityException {
    return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)));
  }

  private static byte[] hmac(byte[] key, String text) throws GeneralSecurityException {
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(key, "HmacSHA256"));
    return mac.doFinal(text.getBytes(UTF_8));
  }

  @Override
  public void configure(Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> entries) {}

  @Override
  public void close() {}
}

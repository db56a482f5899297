import java.io.IOException;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.UnsupportedCallbackException;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerExtensionsValidatorCallback;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler;

/** Kafka's own check of an issuer's tokens, which also demands an extension, as Confluent Cloud does. */
public class LogicalCluster extends OAuthBearerValidatorCallbackHandler {
  @Override
  public void handle(Callback[] callbacks) throws IOException, UnsupportedCallbackException {
    if (callbacks[0] instanceof OAuthBearerExtensionsValidatorCallback extensions
        && !"lkc-1".equals(extensions.inputExtensions().map().get("logicalCluster"))) {
      extensions.error("logicalCluster", "no such cluster");
    } else {
      super.handle(callbacks);
    }
  }
}

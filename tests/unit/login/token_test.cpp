#include "tenancy/token.h"

#include <gmock/gmock.h>

#include <random>

#include "base/crypto.h"

namespace tenantry {
namespace {

// Worked out with Python's hashlib. Policy files hold such text, so it must stay valid.
constexpr std::string_view pencil_verifier =
    "tenantry-v1.NsvDcd65JlLhdqK3q6lUDBOAlmj7Q2OGcG9n3LBS7VhKBLoWqMAqF9ZtNMMPztoh6jkRAZWF9N7jUoKNOH0Xmjls_2x_"
    "_RLT3gBYckRDkLIN-kHRlc0Q1Q9nIHDV2T_tYpnhPaLMMGK8C45qzAZD-"
    "9noM4gJ7WOYKhHXokGa5rTu03a09RvadLtAtmdYNaTGyIlvpyge7eMIWMjeHGmkavPURDe8Z7Evkg_SpJc3d23-RxSeCbrfp_"
    "wtRMXLSWjrrwr5z2I7joXkKL103kPnaqTpFWhC5b5wD18w8C63l33emMRKo24VHhfukwXMs2Qh";

TEST(Token, TheVerifierFormatIsStable) {
  EXPECT_EQ(make_verifier("app-prod-acme", "pencil"), pencil_verifier);
}

TEST(Token, AVerifierChecksWhatItsSecretDoes) {
  const Token clear = Token::from_secret("app-prod-acme", "pencil");
  const auto hashed = Token::from_verifier(pencil_verifier);
  ASSERT_TRUE(hashed);
  EXPECT_EQ(hashed->digest(), clear.digest());
  for (const Hash hash : {Hash::sha256, Hash::sha512}) {
    EXPECT_EQ(hashed->scram_keys(hash).stored_key, clear.scram_keys(hash).stored_key);
    EXPECT_EQ(hashed->scram_keys(hash).server_key, clear.scram_keys(hash).server_key);
  }
  for (const Token& token : {clear, *hashed}) {
    EXPECT_TRUE(token.made_for("app-prod-acme"));
    EXPECT_FALSE(token.made_for("app-prod-beta"));
  }
}

TEST(Token, OtherTextIsNotAVerifier) {
  const std::string good(pencil_verifier);
  for (const std::string& text :
       {std::string(), std::string("pencil"), good + "AAAA", good + "\n", good.substr(0, good.size() - 4),
        "tenantry-v2." + good.substr(12), good.substr(0, 20) + '+' + good.substr(21)}) {
    EXPECT_FALSE(Token::from_verifier(text)) << text;
  }
}

TEST(Token, RandomTokensAreLongAndDiffer) {
  EXPECT_THAT(random_token(), testing::MatchesRegex("[0-9a-f]{64}"));
  EXPECT_NE(random_token(), random_token());
}

TEST(Base64, FollowsRfc4648) {
  const std::pair<std::string, std::string> vectors[] = {
      {"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {"foob", "Zm9vYg=="}, {"foobar", "Zm9vYmFy"}};
  for (const auto& [bytes, text] : vectors) {
    EXPECT_EQ(crypto::to_base64(bytes), text);
    EXPECT_EQ(crypto::from_base64(text), bytes);
  }
  EXPECT_EQ(crypto::to_base64url("\xfb\xff"), "-_8");
}

TEST(Base64, RefusesEveryOtherSpelling) {
  for (const char* text : {"Zg", "Zh==", "====", "    ", " Zg=", "Zg==Zg==", "Zm9\xff", "-_8="}) {
    EXPECT_FALSE(crypto::from_base64(text)) << text;
  }
  for (const char* text : {"Z", "Zg==", "+/8", "Zh"}) EXPECT_FALSE(crypto::from_base64url(text)) << text;
}

TEST(Base64, RoundTripsAnyBytes) {
  std::mt19937 random(1);
  for (std::string bytes; bytes.size() < 200; bytes += static_cast<char>(random())) {
    EXPECT_EQ(crypto::from_base64(crypto::to_base64(bytes)), bytes);
    EXPECT_EQ(crypto::from_base64url(crypto::to_base64url(bytes)), bytes);
  }
}

}  // namespace
}  // namespace tenantry

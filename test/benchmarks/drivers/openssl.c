// Cryptography: generated assembly that realigns the stack and borrows every register.
// packages: libssl-dev
// flags: -lcrypto -latomic -Wno-deprecated-declarations
#include <openssl/aes.h>
#include <openssl/bn.h>
#include <openssl/camellia.h>
#include <openssl/des.h>
#include <openssl/md5.h>
#include <openssl/sha.h>
#include <stdio.h>

static unsigned char data[256], digest[64], iv[16];

int main(void) {
  SHA_CTX sha1;
  SHA256_CTX sha256;
  SHA512_CTX sha512;
  SHA1_Init(&sha1), SHA1_Update(&sha1, data, 200), SHA1_Final(digest, &sha1);
  SHA256_Init(&sha256), SHA256_Update(&sha256, data, 200), SHA256_Final(digest, &sha256);
  SHA512_Init(&sha512), SHA512_Update(&sha512, data, 200), SHA512_Final(digest, &sha512);
  MD5(data, 200, digest);

  AES_KEY aes;
  CAMELLIA_KEY camellia;
  DES_key_schedule des;
  AES_set_decrypt_key(digest, 256, &aes);
  AES_cbc_encrypt(data, data, sizeof data, &aes, iv, AES_DECRYPT);
  Camellia_set_key(digest, 128, &camellia);
  Camellia_cbc_encrypt(data, data, sizeof data, &camellia, iv, CAMELLIA_ENCRYPT);
  DES_set_key_unchecked((DES_cblock *)digest, &des);
  DES_ncbc_encrypt(data, data, sizeof data, &des, (DES_cblock *)iv, DES_ENCRYPT);

  BN_CTX *context = BN_CTX_new();
  BIGNUM *base = BN_bin2bn(data, 60, NULL), *power = BN_bin2bn(data + 60, 4, NULL);
  BIGNUM *modulus = BN_bin2bn(data + 64, 64, NULL), *result = BN_new();
  BN_set_bit(modulus, 0);
  if (!BN_mod_exp_mont_consttime(result, base, power, modulus, context, NULL) ||
      !BN_mod_sqr(result, result, modulus, context))
    return 1;
  return puts(BN_bn2dec(result)) < 0;
}

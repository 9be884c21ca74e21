// Compression: a few large functions, with state machines in switch statements.
// packages: zlib1g-dev
// flags: -lz
#include <stdio.h>
#include <string.h>
#include <zlib.h>

static unsigned char text[1500], packed[2000], unpacked[1500];

static int roundTrip(int level, int windowBits, int strategy) {
  z_stream out = {.next_in = text, .avail_in = sizeof text, .next_out = packed, .avail_out = 2000};
  if (deflateInit2(&out, level, Z_DEFLATED, windowBits, 1, strategy) != Z_OK ||
      deflate(&out, Z_FINISH) != Z_STREAM_END)
    return 1;
  z_stream in = {.next_in = packed, .avail_in = out.total_out, .next_out = unpacked};
  int status = inflateInit2(&in, windowBits);
  while (status == Z_OK) {
    in.avail_out = 500;
    status = inflate(&in, Z_NO_FLUSH);
  }
  return deflateEnd(&out) || inflateEnd(&in) || memcmp(text, unpacked, sizeof text);
}

int main(void) {
  for (unsigned at = 0; at < sizeof text - 30;)
    at += sprintf((char *)text + at, "room %u has %u doors; ", at * at % 97, at % 5);
  return roundTrip(9, 10, Z_DEFAULT_STRATEGY) || roundTrip(1, 26, Z_FIXED) ||
         roundTrip(6, -10, Z_RLE) || roundTrip(0, 10, Z_DEFAULT_STRATEGY);
}

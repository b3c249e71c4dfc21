/* What is compared: A is the earlier or the usual one, and B is measured against it. */
#ifndef PROFILE_DIFF_SIDES_H
#define PROFILE_DIFF_SIDES_H

enum { SIDE_A, SIDE_B, SIDES };

#endif

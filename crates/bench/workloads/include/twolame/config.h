/* TwoLAME's `configure` would write these texts, which no workload prints. Its sources forget the header. */
#include <stdlib.h>
#define PACKAGE_VERSION ""
#define PACKAGE_URL ""
#define PACKAGE_BUGREPORT ""

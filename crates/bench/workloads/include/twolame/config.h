/* TwoLAME's `configure` would write these texts, which no workload prints. */
#define PACKAGE_VERSION ""
#define PACKAGE_URL ""
#define PACKAGE_BUGREPORT ""

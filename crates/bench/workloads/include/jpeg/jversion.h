/* libjpeg-turbo's CMake run would write these texts, which no workload prints. */
#define JVERSION ""
#define JCOPYRIGHT_SHORT ""

<!-- Only names what Informer.java needs. tests/install-tools.sh copies those libraries, and compiles it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>io.warren</groupId>
  <artifactId>interop</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>io.fabric8</groupId>
      <artifactId>kubernetes-client</artifactId>
      <version>7.9.0</version>
    </dependency>
  </dependencies>
</project>

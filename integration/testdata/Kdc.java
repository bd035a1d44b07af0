import java.io.File;
import org.apache.kerby.kerberos.kerb.server.SimpleKdcServer;

/** A KDC on loopback. Arguments: a directory for the keytabs and the ticket cache, and a port. */
public class Kdc {
    public static void main(String[] args) throws Exception {
        File dir = new File(args[0]);
        SimpleKdcServer kdc = new SimpleKdcServer();
        kdc.setWorkDir(dir);
        kdc.setKdcRealm("KAFKA.TEST");
        kdc.setKdcHost("127.0.0.1");
        kdc.setAllowUdp(false);
        kdc.setKdcTcpPort(Integer.parseInt(args[1]));
        kdc.init();
        kdc.start();

        kdc.createAndExportPrincipals(new File(dir, "broker.keytab"), "kafka/localhost@KAFKA.TEST");
        kdc.createAndExportPrincipals(new File(dir, "admin.keytab"), "admin@KAFKA.TEST");
        // The default of one second is too short for a cold KDC on a busy machine.
        kdc.getKrbClient().setTimeout(60_000);
        kdc.getKrbClient().init();
        kdc.getKrbClient().storeTicket(
            kdc.getKrbClient().requestTgt("admin@KAFKA.TEST", new File(dir, "admin.keytab")), new File(dir, "admin.ccache"));
        System.out.println("ready");
        Thread.currentThread().join();
    }
}
